package standin

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
)

// traceback is an exception as Python prints it.
func traceback(exception string, values ...any) error {
	return fmt.Errorf("Traceback (most recent call last):\n  File \"<stand-in>\", line 1, in <module>\n"+exception, values...)
}

// trainedContext reads a Hugging Face model's folder.
func trainedContext(folder string) (int, error) {
	var config struct {
		Context int `json:"max_position_embeddings"`
	}
	text, err := os.ReadFile(filepath.Join(folder, "config.json"))
	if err != nil {
		return 0, traceback("OSError: %v", err)
	}
	err = json.Unmarshal(text, &config)
	return config.Context, err
}

func badRequest(message string) object {
	return object{"object": "error", "message": message, "type": "BadRequestError", "param": nil, "code": http.StatusBadRequest}
}

func only(wanted bool, usage object) object {
	if wanted {
		return usage
	}
	return nil
}
