package hub

import (
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/testkit"
)

// newCappedStage has a host with so many places.
func newCappedStage(t *testing.T, places int) sandboxStage {
	s := newSandboxStage(t, nil)
	s.places = places
	s.describe(&api.HostSandbox{Available: true})
	return s
}

// here places a session on the stage's host, without asking that.
func (s sandboxStage) here(api.NewSession, ledger.Starter) (ledger.Placement, error) {
	return ledger.Placement{Host: s.pairing.HostID, Agent: "claude", Cwd: "/work"}, nil
}

func (s sandboxStage) owner() ledger.Caller {
	return ledger.Caller{Token: testkit.Must(s.store.TokenBySecret(s.token)).Token}
}

func (s sandboxStage) submit(req api.NewSession) (string, error) {
	return ledger.Sessions{Store: s.store}.Create(s.owner(), req, func() (ledger.Placement, error) { return s.here(req, ledger.Starter{}) })
}

// started waits until a session has a run that has not ended, and returns that.
func (s sandboxStage) started(session string) (run string) {
	s.t.Helper()
	testkit.Eventually(s.t, "a run", func() bool {
		now := s.now(session)
		run = now.Run
		return now.State != api.StateEnded
	})
	return run
}

// works has a session's agent read all its prompts, and then report the rest.
func (s sandboxStage) works(session string, rest ...agent.Report) {
	run, reports := s.started(session), []agent.Report{moveTo(api.StateReady), {Facts: &agent.Facts{Conversation: session}}}
	for _, p := range testkit.Must(s.store.Prompts(session, api.PromptQueued, 0, 100)) {
		reports = append(reports, agent.Report{Prompt: &agent.PromptOutcome{ID: p.ID, State: api.PromptDelivered}})
	}
	s.tell(run, append(append(reports, moveTo(api.StateWorking)), rest...)...)
}

// ends has a session's run end by itself.
func (s sandboxStage) ends(session string, failure *api.Failure) {
	run := s.now(session).Run
	s.tell(run, agent.Report{End: &agent.End{Failure: failure, Taken: testkit.Must(s.store.Run(run)).Commands}})
}
