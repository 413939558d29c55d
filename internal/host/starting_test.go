package host

import (
	"testing"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/acp"
)

func TestWatchStart_ReplacesOnlyAFirstSilentProcess(t *testing.T) {
	for name, tc := range map[string]struct {
		cp   checkpoint
		code string
	}{
		"the first":             {checkpoint{Try: tryFirst}, ""},
		"the second":            {checkpoint{Try: trySecond}, agent.CodeStartTimedOut},
		"one that has one try":  {checkpoint{}, agent.CodeStartTimedOut},
		"one that is to stop":   {checkpoint{Try: tryFirst, Stopping: true}, agent.CodeStartTimedOut},
		"one that printed junk": {checkpoint{Try: tryFirst, Junk: 1}, agent.CodeAgentProtocol},
	} {
		r := &run{cp: tc.cp, driver: acp.OpenCode().Start(agent.Place{}, agent.Launch{}, agent.Hooks{}, new(agent.Output))}
		r.begin()
		r.startBy = r.step.Now.Add(r.startTime())
		if r.watchStart(); r.replacing() || r.step.Abort != nil {
			t.Errorf("%s was given no time", name)
		}
		r.step.Now = r.startBy
		r.watchStart()
		code := ""
		if r.step.Abort != nil {
			code = r.step.Abort.Code
		}
		if code != tc.code || r.replacing() != (tc.code == "") {
			t.Errorf("%s ends with %q, want %q; replaced: %v", name, code, tc.code, r.replacing())
		}
	}
}
