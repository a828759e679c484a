package engine

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/assaybench/assay/engine/model"
	"github.com/assaybench/assay/records"
)

// ValidateAttach checks a spec that has a URL, without connecting.
func ValidateAttach(spec Spec) error {
	if spec.Path != "" || spec.Image != "" || !spec.Settings.Equal(records.Settings{}) {
		return errors.New("a running engine's program and settings cannot be changed; drop --set, --engine-path and --image, or drop --url")
	}
	_, err := NewEndpoint(spec.URL, spec.APIKey)
	return err
}

// Attach connects to the running engine at spec.URL and works out which model to ask it for.
// The description has the model, and a build that says only that it was attached.
func Attach(ctx context.Context, spec Spec) (*Endpoint, Description, error) {
	e, err := NewEndpoint(spec.URL, spec.APIKey)
	if err != nil {
		return nil, Description{}, err
	}
	served, err := e.models(ctx)
	if fault, ok := errors.AsType[*records.Fault](err); ok && fault.Status == http.StatusNotFound {
		if spec.Model == "" {
			return nil, Description{}, fmt.Errorf("%s has no /v1/models to list its models; name one with --model, or correct --url", e)
		}
		err = nil
	}
	if err != nil {
		return nil, Description{}, e.Unreachable(err)
	}
	d := Description{Build: records.EngineBuild{Attached: true}, Remote: e.Remote()}
	listed := slices.Contains(served, spec.Model)
	switch {
	case listed, spec.Model != "" && len(served) != 1:
		e.Model = spec.Model
	case len(served) == 1:
		e.Model = served[0]
	default:
		return nil, d, fmt.Errorf("%s serves %d models %.200q; choose one with --model", e, len(served), served[:min(len(served), 10)])
	}
	d.Model.Name = publicName(e.Model)
	if info, err := os.Stat(spec.Model); err == nil && info.Mode().IsRegular() {
		weights, err := model.Resolve(ctx, spec.Model, spec.Progress)
		d.Model, d.Declared = DescribeWeights(weights), []string{"model"}
		return e, d, err
	}
	if spec.Model != "" && !listed && len(served) == 1 {
		d.Model.Name, d.Declared = publicName(spec.Model), []string{"model"}
		if spec.Progress != nil {
			fmt.Fprintf(spec.Progress, "Warning: the engine serves %.100q, and the records will say %q on your word. If that is wrong, drop --model.\n", e.Model, d.Model.Name)
		}
	}
	return e, d, nil
}

func (e *Endpoint) models(ctx context.Context) ([]string, error) {
	var list struct {
		Data []struct {
			ID string `json:"id"`
		} `json:"data"`
	}
	err := e.Query(ctx, "/v1/models", nil, &list)
	var ids []string
	for _, m := range list.Data {
		if m.ID != "" {
			ids = append(ids, m.ID)
		}
	}
	return ids, err
}

// publicName cuts a path down to its last element. Engines often serve a model under the path that they loaded it from.
func publicName(served string) string {
	served = strings.ReplaceAll(served, `\`, "/")
	if strings.ContainsAny(served[:1], "/~.") || strings.Count(served, "/") > 1 || path.Ext(served) == ".gguf" {
		return path.Base(served)
	}
	return served
}
