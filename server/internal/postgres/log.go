package postgres

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// maxLog is the size at which a start sets the log aside, replacing the one set aside before.
const maxLog = 16 << 20

// A logFile takes the output of all of Postgres's programs.
type logFile struct {
	file  *os.File
	start int64 // where this run's lines begin
}

func openLog(path string) (*logFile, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxLog {
		_ = os.Rename(path, path+".old")
	}
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, fmt.Errorf("cannot write Postgres's log: %w; choose another folder with --data", err)
	}
	l := &logFile{file: f}
	l.beginRun()
	return l, nil
}

func (l *logFile) beginRun() { l.start, _ = l.file.Seek(0, io.SeekEnd) }

// complaint matches the lines in which the server, initdb or the dynamic linker give a reason for failing.
var complaint = regexp.MustCompile(`(?m)(?:(?:FATAL|PANIC):  |^(?:initdb|postgres): (?:error: |could not )|error while loading shared libraries: ).*`)

// outOfSpace asks for a file, since a lack of semaphores or shared memory has the same errno.
var outOfSpace = regexp.MustCompile(`(?i)(file|directory)\b.*(No space left on device|quota exceeded)`)

// explain makes an error of a program's exit and this run's last complaint.
func (l *logFile) explain(what string, exit error) error {
	reason := "it exited"
	if exit != nil {
		reason = exit.Error()
	}
	const tail = 16 << 10
	end, _ := l.file.Seek(0, io.SeekEnd)
	text, _ := io.ReadAll(io.NewSectionReader(l.file, max(l.start, end-tail), tail))
	// A killed program had no last words; any complaint is about something earlier.
	if reason == "signal: killed" {
		return fmt.Errorf("%s: %s; see %s", what, reason, l.file.Name())
	}
	// The log is on the same disk, so it may have had no room for the cause either.
	dir := filepath.Dir(l.file.Name())
	full := CheckRoom(dir, 0)
	if found := complaint.FindAllString(string(text), -1); len(found) > 0 {
		reason = strings.Join(strings.Fields(found[len(found)-1]), " ")
		if !outOfSpace.MatchString(reason) {
			full = nil
		} else if full == nil {
			full = fmt.Errorf("%w under %s (%s)", ErrNoRoom, dir, reason)
		}
	}
	if full != nil {
		return fmt.Errorf("%s: %w; free some space, but delete nothing in that folder's postgres/", what, full)
	}
	return fmt.Errorf("%s: %s; see %s", what, reason, l.file.Name())
}
