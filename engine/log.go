package engine

import (
	"bufio"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/assaybench/assay/internal/redact"
)

const (
	logTailBytes = 1 << 20
	// logMark is written to the pipe behind the engine's output. Once it is read, so is all of that.
	logMark = "\x00assay\x00\n"
)

// A logPipe takes an engine's output through a pipe. The file gets it redacted, and the end of it
// stays in memory as it came, for reading limits and faults.
type logPipe struct {
	input   *os.File // for the engine
	output  *os.File
	marked  chan struct{}
	drained chan struct{}

	mu      sync.Mutex
	tail    []byte
	written time.Time
}

func openLog(path string, secrets []string) (*logPipe, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	l := &logPipe{marked: make(chan struct{}), drained: make(chan struct{}), written: time.Now()}
	if l.output, l.input, err = os.Pipe(); err != nil {
		file.Close()
		return nil, err
	}
	go l.copy(file, redact.Log(secrets...))
	return l, nil
}

func (l *logPipe) copy(file *os.File, clean func(string) string) {
	defer close(l.drained)
	defer file.Close()
	var begun string // a line that a mark cut in two
	var held string  // the end of a piece that filled the buffer, which may be the start of a mark
	for lines := bufio.NewReaderSize(l, logTailBytes); ; {
		piece, err := lines.ReadSlice('\n')
		full := errors.Is(err, bufio.ErrBufferFull)
		text, marked := strings.CutSuffix(held+string(piece), logMark)
		if held = ""; full {
			text, held = text[:len(text)-len(logMark)], text[len(text)-len(logMark):]
		}
		l.keep(text)
		if begun += text; marked {
			l.marked <- struct{}{}
			continue
		}
		_, _ = file.WriteString(clean(begun)) // a full disk must not block the engine
		if begun = ""; err != nil && !full {
			return
		}
	}
}

// Read takes any output for a sign of life, since a progress bar may not end its line for an hour.
func (l *logPipe) Read(p []byte) (int, error) {
	n, err := l.output.Read(p)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.written = time.Now()
	return n, err
}

func (l *logPipe) keep(text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.tail = append(l.tail, text...); len(l.tail) > 2*logTailBytes {
		l.tail = append(l.tail[:0], l.tail[len(l.tail)-logTailBytes:]...)
	}
}

// text is the end of all that the engine wrote before the call.
func (l *logPipe) text() string {
	if _, err := l.input.WriteString(logMark); err == nil {
		select {
		case <-l.marked:
		case <-l.drained: // the engine ended meanwhile
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return string(l.tail)
}

func (l *logPipe) silentFor() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return time.Since(l.written)
}

// close finishes the file. It does not wait for the pipe's end, which a stray process may hold open.
func (l *logPipe) close() {
	l.text()
	l.input.Close()
	l.output.Close()
	<-l.drained
}
