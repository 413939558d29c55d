package ui

import (
	"fmt"

	"github.com/reins/reins/api"
)

// Landed says in a sentence or two what a landing that has succeeded has done.
func Landed(job api.Job) string {
	l := job.Landing
	if l == nil {
		return "The landing has succeeded."
	}
	var words string
	switch {
	case l.PullRequest != nil:
		words = fmt.Sprintf("Pull request %d for %s is %s", l.PullRequest.Number, l.Base, l.PullRequest.State)
	case l.Empty:
		words = fmt.Sprintf("%s has all the work of %s already", l.Base, l.Branch)
	default:
		words = fmt.Sprintf("Landed %s on %s as %.10s", l.Branch, l.Base, l.Commit)
	}
	if l.Remote != "" && l.PullRequest == nil {
		words += ", and pushed to " + l.Remote
	}
	switch {
	case l.Empty:
		words += "."
	case job.Check == nil:
		words += ". The repository names no check, so none ran."
	default:
		words += ". The check passed."
	}
	if l.Behind != nil {
		words += fmt.Sprintf(" Your own %s is behind, so pull: %s", l.Base, l.Behind.Message)
	}
	switch {
	case l.Released:
		words += " The worktree is released."
	case l.Kept != nil:
		words += " The worktree stays: " + l.Kept.Message
	}
	return Clean(words)
}
