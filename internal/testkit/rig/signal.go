package rig

import (
	"syscall"

	"github.com/reins/reins/internal/keeper"
	"github.com/reins/reins/internal/proc"
	"github.com/reins/reins/internal/testkit"
)

// SignalRun signals a run's agent and all that it has started, if any of that is left.
func SignalRun(run string, sig syscall.Signal) {
	for _, pid := range testkit.Must(proc.WithEnv(keeper.EnvRun + "=" + run)) {
		if p, err := proc.Find(pid); err == nil {
			_ = p.Signal(sig) // it may have gone since
		}
	}
}
