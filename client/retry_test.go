package client

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/assaybench/assay/internal/must"
)

// scripted answers each request in turn, and then the last way for ever, on the bubble's clock.
type scripted struct {
	replies []*answer // nil is a refused connection
	bodies  []string
	times   []time.Time
}

func (s *scripted) RoundTrip(r *http.Request) (*http.Response, error) {
	reply := s.replies[min(len(s.times), len(s.replies)-1)]
	s.times, s.bodies = append(s.times, time.Now()), append(s.bodies, string(must.Get(io.ReadAll(r.Body))))
	if reply == nil {
		return nil, syscall.ECONNREFUSED
	}
	return &http.Response{StatusCode: reply.status, Header: reply.header, Body: io.NopCloser(strings.NewReader("{}"))}, nil
}

type answer struct {
	status int
	header http.Header
}

func replying(status int, header ...string) *answer {
	reply := &answer{status, http.Header{}}
	for i := 0; i < len(header); i += 2 {
		reply.header.Set(header[i], header[i+1])
	}
	return reply
}

func TestRetries(t *testing.T) {
	const second = time.Second
	type replies = []*answer
	created := replying(201)
	for name, c := range map[string]struct {
		patience    time.Duration // 0 leaves the client as it is made
		replies     replies
		succeeds    bool
		least, most time.Duration // from the first request to the last
	}{
		"backs off":                    {time.Minute, replies{replying(503), nil, replying(502), replying(504), created}, true, 7500 * time.Millisecond, 11250 * time.Millisecond},
		"waits the seconds asked":      {time.Minute, replies{replying(503, "Retry-After", "20"), created}, true, 20 * second, 21 * second},
		"waits for the date asked":     {time.Minute, replies{replying(429, "Date", "Mon, 28 Dec 2026 08:00:00 GMT", "Retry-After", "Mon, 28 Dec 2026 08:00:09 GMT"), created}, true, 9 * second, 10 * second},
		"leaves if asked for too long": {time.Minute, replies{replying(503, "Retry-After", "99999999999"), created}, false, 0, 0},
		"gives up in time":             {time.Minute, replies{replying(503), nil}, false, time.Minute, time.Minute},
		"doubts a silent address":      {time.Minute, replies{nil}, false, 5 * second, 5 * second},
		"takes a refusal":              {time.Minute, replies{replying(422), created}, false, 0, 0},
		"takes a server's fault":       {time.Minute, replies{replying(500), created}, false, 0, 0},
		"always slows down":            {0, replies{replying(429, "Retry-After", "1"), created}, true, second, 2 * second},
		"retries only if told to":      {0, replies{replying(503), created}, false, 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				client, server := must.Get(New("http://127.0.0.1:1")), &scripted{replies: c.replies}
				if client.http.Transport = server; c.patience > 0 {
					client.RetryFor(c.patience)
				}
				_, _, err := client.do(t.Context(), http.MethodPost, "/", "text/plain", []byte("whole"), 10)
				if took := server.times[len(server.times)-1].Sub(server.times[0]); (err == nil) != c.succeeds || took < c.least || took > c.most {
					t.Errorf("after %d requests in %s: %v", len(server.times), took, err)
				}
				if last := server.bodies[len(server.bodies)-1]; last != "whole" {
					t.Errorf("the last request sent %q", last)
				}
			})
		})
	}
}

func TestWaitEndsWithTheContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := must.Get(New("http://127.0.0.1:1"))
		client.http.Transport = &scripted{replies: []*answer{replying(503, "Retry-After", "50")}}
		client.RetryFor(time.Minute)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		began := time.Now()
		if _, _, err := client.do(ctx, http.MethodPost, "/", "text/plain", []byte("x"), 10); !errors.Is(err, context.DeadlineExceeded) || time.Since(began) != time.Second {
			t.Errorf("after %s: %v", time.Since(began), err)
		}
	})
}
