package folders

import (
	"fmt"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/home/trust"
	"github.com/reins/reins/internal/host/repofile"
	"github.com/reins/reins/internal/host/rules"
)

// CheckoutOf returns the top of the person's checkout that a session's folder is in, or is a worktree of.
func (f *Folders) CheckoutOf(cwd string) string {
	if spot, ok := f.Worktrees().Find(cwd); ok {
		return spot.Repository
	}
	return f.Original(rules.WorkspaceOf(f.Machine, cwd))
}

// Commands returns those that the repository of a session's folder names. They come from
// the person's checkout, and never from a worktree. [Folders.MayRun] says whether they may run.
func (f *Folders) Commands(cwd string) (repofile.Commands, *api.Failure) {
	return repofile.Read(f.CheckoutOf(cwd))
}

// MayRun refuses one of them, by its name, unless it will run in a sandbox or the person trusts the checkout.
func (f *Folders) MayRun(cwd, name string, sandboxed bool) *api.Failure {
	if sandboxed {
		return nil
	}
	top := f.CheckoutOf(cwd)
	trusted, err := trust.Holds(f.Home, "", top)
	if err != nil {
		return &api.Failure{Code: agent.CodeFolderUntrusted, Message: "No folder counts as trusted: " + err.Error()}
	} else if trusted {
		return nil
	}
	return &api.Failure{Code: agent.CodeFolderUntrusted, Message: fmt.Sprintf(
		"%s is not trusted, so the %s in its %s may not run. Run `reins trust` in that folder on %s, or use a sandboxed session.",
		top, name, repofile.Name, f.HostName)}
}
