package rig

import (
	"strings"
	"syscall"

	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/keeper"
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

// Reboot kills every process of the machine, and lets none of them see another die. It starts nothing again.
func (m *Machine) Reboot() {
	m.T.Helper()
	testkit.Eventually(m.T, "every process to be gone", func() bool {
		pids := append(m.keepers(), m.Processes()...)
		for _, sig := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
			for _, pid := range pids {
				if p, err := proc.Find(pid); err == nil {
					_ = p.Signal(sig) // it may have gone since
				}
			}
		}
		return len(pids) == 0
	})
}

// keepers are found by their folders, as they have no HOME.
func (m *Machine) keepers() (pids []int) {
	for _, p := range testkit.Must(proc.List()) {
		if args := proc.Args(p.PID); len(args) == 3 && args[1] == "keeper" && strings.HasPrefix(args[2], m.Home+"/") {
			pids = append(pids, p.PID)
		}
	}
	return pids
}
