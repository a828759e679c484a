package main

import (
	"errors"
	"os"
	"testing"

	"github.com/assaybench/assay/internal/must"
)

func TestReportAsOneHTMLFile(t *testing.T) {
	m := newMachine(t)
	m.madeUp("run", "1", 1, 2)
	m.says(m.ok("report", "run", "--html", "to send/report.html"), `^wrote  to send/report.html  \d+ KiB\n$`)
	file := string(must.Get(os.ReadFile(m.path("to send", "report.html"))))
	if m.says(file, `^<!DOCTYPE html>`, `2 records of 1 setup`); m.ok("report", "run", "--html", "-") != file {
		t.Error("standard output is not the file")
	}
	m.refuses(exitBadInput, []string{"report", "run", "--html", "run"}, `cannot be written as a file`)
	m.refuses(exitBadInput, []string{"report", "absent", "--html", "to send/report.html"}, `is not a run folder`)
	if string(must.Get(os.ReadFile(m.path("to send", "report.html")))) != file {
		t.Error("a failure spoiled the earlier file")
	}

	m.write("served.html", nil)
	must.OK(t, errors.Join(os.Symlink("served.html", m.path("latest.html")), os.Symlink("gone.html", m.path("broken.html"))))
	m.ok("report", "run", "--html", "latest.html")
	if target, _ := os.Readlink(m.path("latest.html")); target != "served.html" || string(must.Get(os.ReadFile(m.path(target)))) != file {
		t.Error("the link was replaced, and not the file that it leads to")
	}
	m.refuses(exitBadInput, []string{"report", "run", "--html", "broken.html"}, `cannot be written as a file`)

	m.write("log", []byte("earlier\n"))
	log := must.Get(os.OpenFile(m.path("log"), os.O_WRONLY|os.O_APPEND, 0))
	defer log.Close()
	appending := m.command("report", "run", "--html", "/dev/stdout")
	appending.Stdout = log
	if err := appending.Run(); err == nil || string(must.Get(os.ReadFile(log.Name()))) != "earlier\n" {
		t.Errorf("a file that the shell appends to was replaced: %v", err)
	}
}
