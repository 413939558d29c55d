package run

import (
	"cmp"
	"testing"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
)

func TestStartup_ReplacesOnlyAFirstSilentProcess(t *testing.T) {
	for name, tc := range map[string]struct {
		state    startupState
		stopping bool
		code     string
	}{
		"the first":             {state: startupState{Try: tryFirst}},
		"the second":            {state: startupState{Try: trySecond}, code: agent.CodeStartTimedOut},
		"one that has one try":  {code: agent.CodeStartTimedOut},
		"one that is to stop":   {state: startupState{Try: tryFirst}, stopping: true, code: agent.CodeStartTimedOut},
		"one that printed junk": {state: startupState{Try: tryFirst, Junk: 1}, code: agent.CodeAgentProtocol},
	} {
		s := &startup{startupState: &tc.state, cp: new(Checkpoint), step: new(Step), agent: new(Agent)}
		if tc.stopping {
			s.cp.enter(Stopping)
		}
		s.restartClock()
		s.step.Now = s.readyBy.Add(-time.Second)
		s.tick()
		if s.replacing() || s.step.Abort != nil {
			t.Errorf("%s was given no time", name)
		}
		s.step.Now = s.readyBy
		s.tick()
		if code := cmp.Or(s.step.Abort, new(api.Failure)).Code; code != tc.code || s.replacing() != (tc.code == "") {
			t.Errorf("%s ends with %q, want %q; replaced: %v", name, code, tc.code, s.replacing())
		}
	}
}
