package drivers_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/engine/drivers"
	"github.com/assaybench/assay/engine/internal/drivertest"
	"github.com/assaybench/assay/measure"
	"github.com/assaybench/assay/measure/plan"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/runfolder"
	"github.com/assaybench/assay/standard"
)

const (
	slots    = 2
	window   = 1280
	patience = 5 * time.Minute
	secret   = "planted-key"
)

// TestConformance holds every driver to what package measure relies on.
func TestConformance(t *testing.T) {
	if len(subjects) != len(drivers.Names())-1 {
		t.Errorf("one of %s is no subject", drivers.Names())
	}
	for _, s := range chosen(t) {
		t.Run(s.name, func(t *testing.T) {
			s.obtain(t, &s)
			s.spec.Settings.Slots, s.spec.Settings.Context = slots, window
			s.spec.Settings.Env = append(s.spec.Settings.Env, "LAB_PAT="+secret)
			t.Run("refuses what it lacks", s.refusesWhatItLacks)
			t.Run("started", s.started)
			t.Run("adapts through a ladder", s.adapts)
			if s.starved != nil {
				t.Run("runs out of memory", s.runsOutOfMemory)
			}
			if s.fork != nil {
				t.Run("starts a fork with only OpenAI's routes", s.startsAFork)
			}
		})
	}
}

func (s subject) refusesWhatItLacks(t *testing.T) {
	for want, spec := range map[string]engine.Spec{
		"has no setting " + s.lacks.Names()[0]: {Settings: s.lacks},
		"cannot be changed":                    {Settings: s.spec.Settings, URL: "127.0.0.1:1"},
		"cannot hold":                          {Settings: s.listensElsewhere},
	} {
		if _, err := drivers.Open(t.Context(), s.name, spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, not %q", spec.Settings, err, want)
		}
	}
}

func (s subject) start(t *testing.T, spec engine.Spec) (engine.Description, *engine.Server, error) {
	driver, err := drivers.Open(t.Context(), s.name, spec)
	if err != nil {
		t.Fatal(err)
	}
	server, err := drivertest.Start(t, driver, driver.Describe().Build.Settings)
	return driver.Describe(), server, err
}

// started shares one start among its checks, since a real engine takes minutes over it.
func (s subject) started(t *testing.T) {
	d, server, err := s.start(t, s.spec)
	if err != nil {
		t.Fatal(err)
	}
	t.Run("describes itself", func(t *testing.T) {
		b := d.Build
		if b.Name == "" || b.BinarySHA256+b.ImageDigest == "" || len(d.Model.SHA256) == 0 || d.Model.Parameters == 0 || !slices.Equal(b.Settings.Names(), s.spec.Settings.Names()) {
			t.Errorf("got %+v", d)
		}
		if data, _ := records.Canonical(d); strings.Contains(string(data), os.TempDir()) || strings.Contains(string(data), secret) {
			t.Errorf("there is a path or a secret in %s", data)
		}
		if !slices.Contains(server.Secrets, secret) {
			t.Error("its faults could repeat the plan's secret")
		}
		if l := server.Limits; l.Slots != slots || l.Context != window || !strings.HasPrefix(server.String(), "http://127.0.0.1:") {
			t.Errorf("at %s it has %+v", server, l)
		}
	})
	t.Run("counts tokens", func(t *testing.T) { s.countsTokens(t, server) })
	t.Run("controls the cache", func(t *testing.T) { s.controlsTheCache(t, server) })
	t.Run("counts its queue", func(t *testing.T) { s.countsItsQueue(t, server) })
	t.Run("never reads part of a prompt as the whole", func(t *testing.T) {
		r := server.Ask(t.Context(), chat(2*window, 8), patience)
		if refused := r.Fault != nil && r.Fault.Kind == records.FaultContextExceeded; !refused && (r.Fault != nil || r.PromptTokens == 0 || r.PromptTokens > window) {
			t.Errorf("it read %d tokens: %v", r.PromptTokens, r.Fault)
		}
	})
	t.Run("attaches", func(t *testing.T) {
		found, attached, _ := s.start(t, engine.Spec{URL: server.String() + "/v1"})
		if b := found.Build; !b.Attached || b.Name != d.Build.Name || b.Version == "" || len(b.Adjustable) > 0 || attached.ResetCache != nil || attached.Process != nil {
			t.Errorf("got %+v", found)
		}
		if l := attached.Limits; l.Slots != 0 && l.Slots != slots || l.Context != 0 && l.Context != window && !s.ownProtocol {
			t.Errorf("it has %+v", l)
		}
		s.countsTokens(t, attached)
		if _, err := os.Stat(s.spec.Model); err == nil {
			told, _, _ := s.start(t, engine.Spec{URL: server.String(), Model: s.spec.Model})
			if !slices.Equal(told.Model.SHA256, d.Model.SHA256) || !slices.Contains(told.Declared, "model") {
				t.Errorf("told of its weights, it has %+v", told)
			}
		}
	})
	t.Run("attaches to a fork with only OpenAI's routes", func(t *testing.T) {
		spec := engine.Spec{URL: onlyOpenAI(t, server)}
		if s.ownProtocol {
			if _, err := drivers.Open(t.Context(), s.name, spec); err == nil || !strings.Contains(err.Error(), "--engine openai") {
				t.Errorf("got %v", err)
			}
			return
		}
		d, fork, _ := s.start(t, spec)
		if d.Build.Version != "" || fork.Limits.Slots != 0 {
			t.Errorf("it claims to know %q and %+v", d.Build.Version, fork.Limits)
		}
		answer(t, fork, chat(50, 16))
	})
	server.Process.Stop()
	if r := server.Ask(t.Context(), chat(50, 1), patience); r.Fault == nil || !engine.Unavailable(r.Fault) {
		t.Errorf("once stopped: %v", r.Fault)
	}
}

// chat has a document that no other has.
func chat(words, maxTokens int) engine.Chat {
	return engine.Chat{Prompt: standard.NewProse(words).Prompt(records.NewID()[:16], 0), MaxTokens: maxTokens}
}

func answer(t *testing.T, server *engine.Server, c engine.Chat) records.Request {
	t.Helper()
	r := server.Ask(t.Context(), c, patience)
	if r.Fault != nil || r.OutputTokens != c.MaxTokens || r.FinishReason != "length" || len(r.TokenMicros) == 0 || r.PromptTokens == 0 {
		t.Errorf("got %+v: %v", r, r.Fault)
	}
	return r
}

func (s subject) countsTokens(t *testing.T, server *engine.Server) {
	c := chat(50, 16)
	r := answer(t, server, c)
	if (server.CountTokens != nil) != s.tokenizes {
		t.Fatalf("it should have a tokenizer: %t", s.tokenizes)
	}
	if s.tokenizes {
		if counted, err := server.CountTokens(t.Context(), c); counted != r.PromptTokens {
			t.Errorf("it counted %d tokens and read %d: %v", counted, r.PromptTokens, err)
		}
	}
}

func (s subject) controlsTheCache(t *testing.T, server *engine.Server) {
	c := chat(140, 4)
	c.Return = &engine.Return{Users: 1}
	cold, warm := answer(t, server, c), answer(t, server, c)
	if (warm.CachedTokens != nil) != s.countsCache || (server.ResetCache != nil) != s.resets {
		t.Fatalf("it should count cached tokens: %t, and reset its cache: %t", s.countsCache, s.resets)
	}
	half := cold.PromptTokens / 2
	if s.countsCache && (records.OrZero(cold.CachedTokens) > half || *warm.CachedTokens <= half) {
		t.Errorf("of %d tokens, %d and then %d were cached", cold.PromptTokens, records.OrZero(cold.CachedTokens), *warm.CachedTokens)
	}
	if s.resets {
		err := server.ResetCache(t.Context())
		if cached := answer(t, server, c).CachedTokens; err != nil || cached == nil || *cached > 0 {
			t.Errorf("after a reset, %v tokens were cached: %v", records.OrZero(cached), err)
		}
	}
}

func (s subject) countsItsQueue(t *testing.T, server *engine.Server) {
	if (server.Counters != nil) != s.countsQueue {
		t.Fatalf("it should have counters: %t", s.countsQueue)
	}
	if !s.countsQueue {
		return
	}
	// One user too many keeps asking until the queue has been seen.
	var users sync.WaitGroup
	defer users.Wait()
	seen := make(chan struct{})
	defer close(seen)
	for range slots + 1 {
		users.Go(func() {
			for {
				select {
				case <-seen:
					return
				default:
					server.Ask(t.Context(), chat(10, 64), patience)
				}
			}
		})
	}
	for limit := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		c, err := server.Counters(t.Context())
		if records.OrZero(c.Running) == slots && records.OrZero(c.Waiting) == 1 {
			return
		}
		if err != nil || time.Now().After(limit) {
			t.Fatalf("%d running and %d waiting: %v", records.OrZero(c.Running), records.OrZero(c.Waiting), err)
		}
	}
}

func onlyOpenAI(t *testing.T, server *engine.Server) (address string) {
	target, _ := url.Parse(server.String())
	routes := http.NewServeMux()
	routes.Handle("/v1/models", httputil.NewSingleHostReverseProxy(target))
	routes.Handle("/v1/chat/completions", httputil.NewSingleHostReverseProxy(target))
	fork := httptest.NewServer(routes)
	t.Cleanup(fork.Close)
	return fork.URL
}

func (s subject) startsAFork(t *testing.T) {
	_, fork, err := s.start(t, *s.fork)
	if err != nil {
		t.Fatal(err)
	}
	if answer(t, fork, chat(50, 16)); fork.ResetCache != nil || fork.Counters != nil {
		t.Errorf("it claims routes that it lacks: %+v", fork)
	}
}

func (s subject) runsOutOfMemory(t *testing.T) {
	_, _, err := s.start(t, *s.starved)
	if fault, ok := errors.AsType[*records.Fault](err); !ok || fault.Kind != records.FaultOutOfMemory || strings.Contains(fault.Message, os.TempDir()) {
		t.Errorf("got %v", err)
	}
}

// adapts runs a fork, which must stay distinct, into a window that is too short and then too few slots.
func (s subject) adapts(t *testing.T) {
	p, dir := plan.New(), t.TempDir()
	p.Engine = s.spec
	for key, value := range map[string]string{
		"engine": s.name, "engine_name": "a-fork", "users": "3", "context": "1300", "cache": "cold,warm", "samples": "1", "output_tokens": "64",
	} {
		if err := p.Set(key, value); err != nil {
			t.Fatal(err)
		}
	}
	run, err := measure.Open(t.Context(), p, dir, t.Output())
	if err != nil {
		t.Fatal(err)
	}
	defer run.Close()
	if _, err := run.Measure(t.Context()); err != nil {
		t.Fatal(err)
	}
	folder, _ := runfolder.Open(dir)
	ids, _ := folder.IDs()
	if len(ids) != 2 {
		t.Errorf("there are %d records", len(ids))
	}
	for _, id := range ids {
		data, _ := folder.Record(id)
		checked, err := standard.Check(data, folder.Artifact)
		if err != nil {
			t.Fatal(err)
		}
		e := checked.Evidence
		if e.Status() != standard.Measured || e.Attempts[0].Kind != standard.ContextLimit || e.Selected().Trace.Limits.Slots < e.Outcome.Cell.Users {
			for _, a := range e.Attempts {
				t.Errorf("%s with %v: %+v", e.Outcome.Cell.ID(), a.Settings, a.Verdict)
			}
		}
		if *checked.Record.Engine.Name != "a-fork" || e.Setup.Engine.Driver != s.name || !slices.Contains(checked.Declared(), "engine.name") {
			t.Errorf("the fork is described as %+v", e.Setup)
		}
	}
}
