package ui

import (
	"strings"

	"github.com/reins/reins/api"
)

// CheckInk is the colour of a check's state.
func CheckInk(state api.CheckState) Ink {
	switch state {
	case api.CheckPassed:
		return Green
	case api.CheckFailed:
		return Red
	}
	return Yellow
}

// Check sums a result up, as in "passed, 3 files, +10 -2". It is empty without one.
func Check(result *api.CheckResult) string {
	switch {
	case result == nil:
		return ""
	case result.Changes == nil:
		return Line(string(result.State))
	}
	return Line(string(result.State)) + ", " + result.Changes.String()
}

// jobActivity says what a session is busy with while it has a job.
func jobActivity(kind api.JobKind) string {
	switch kind {
	case api.JobSetup:
		return "setting up"
	case api.JobCheck:
		return "checking"
	case api.JobUndo:
		return "undoing"
	case api.JobRedo:
		return "redoing"
	case api.JobLand:
		return "landing"
	}
	return "running its " + Line(string(kind))
}

// job returns the rows for a job's end. Its commands show its start.
func (t *Transcript) job(job api.Job) []string {
	s, name := *t.Style, Line(string(job.Kind))
	ink, mark, words := Green, s.mark("✓ ", "= "), "The "+name+" has succeeded."
	switch {
	case !job.Ended():
		return nil
	case job.Failure != nil && job.Kind == api.JobSetup: // the session's own failure follows
		return nil
	case job.Failure != nil:
		ink, mark, words = Red, s.mark("✗ ", "! "), Clean(job.Failure.Message)
	case job.Kind == api.JobLand:
		words = Landed(job)
	case job.Restored != nil:
		words = Restored(job.Kind, *job.Restored)
	case job.Kind == api.JobSetup:
		words = "The worktree is set up."
	case job.Kind == api.JobCheck && job.Check != nil:
		ink, words = CheckInk(job.Check.State), "Check "+Check(job.Check)
	}
	return s.block(s.Paint(ink, mark), "  ", ink, words)
}

func (t *Transcript) jobOutput(e api.Event) []string {
	s := *t.Style
	if e.Output.Command != "" {
		return append(t.gap(""), s.block(s.Paint(Cyan, "$ "), "  ", Bold, Clean(e.Output.Command))...)
	}
	indent := s.mark("  ", "  | ")
	return s.block(indent, indent, Dim, strings.TrimSuffix(Clean(e.Text), "\n"))
}

// CheckCell is a check's result for a table, or a dash.
func (s Style) CheckCell(result *api.CheckResult) string {
	if result == nil {
		return "-"
	}
	return s.Paint(CheckInk(result.State), Check(result))
}
