package folders

import (
	"errors"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/workspace"
)

// Sandboxes is what the host's own git needs of its sandboxes. With the zero value, none can be made.
type Sandboxes struct {
	Always    bool         // every session is sandboxed
	Available func() error // says why none can be made
	// Inside returns a command that runs the one which follows it in a one-shot sandbox, where a work tree is readable.
	Inside func(top string, c api.Confinement) (prefix []string, done func(), err error)
	// Hides returns a test for the paths that such a sandbox masks.
	Hides func(top string) func(path string) bool
}

// Confine has git read a work tree from a sandbox if the session that asks is
// sandboxed, or if it is a worktree of reins in which any session has been.
func (f *Folders) Confine(c api.Confinement) workspace.Confine {
	return func(top string) (*workspace.Sandbox, error) {
		spot, ours := f.Worktrees().Find(top)
		if !c.Sandboxed && !f.Sandboxes.Always && (!ours || !spot.WasSandboxed(spot.Key)) {
			return nil, nil
		}
		if err := f.Sandboxes.check(); err != nil {
			return nil, err
		}
		// The added folders are the hub's word, and git needs none of them.
		prefix, done, err := f.Sandboxes.Inside(top, api.Confinement{Sandboxed: true})
		if err != nil {
			return nil, err
		}
		return &workspace.Sandbox{Prefix: prefix, Hides: f.Sandboxes.Hides(top), Close: done}, nil
	}
}

func (s Sandboxes) check() error {
	if s.Inside == nil {
		return errors.New("this host has no sandbox")
	}
	return s.Available()
}

// markSandboxed notes a sandboxed session's worktree, for the requests that name no session. A start that is about to be refused leaves no mark.
func (f *Folders) markSandboxed(spot workspace.Spot, c api.Confinement) error {
	if (c.Sandboxed || f.Sandboxes.Always) && f.Sandboxes.check() == nil {
		return spot.MarkSandboxed(spot.Key)
	}
	return nil
}
