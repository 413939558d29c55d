package ledger_test

import (
	"encoding/json"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/testkit"
	wire "github.com/reins/reins/wire/link"
)

func TestLand_StopsTheAgentFirstAndLetsNoGuestPush(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	_, _, err := w.Receive(w.peer, []wire.Frame{{Payload: &link.Describe{
		Features: []string{link.FeatureOfJob(api.JobLand), link.FeatureOfJob(api.JobUndo)},
		Sandbox:  &api.HostSandbox{Available: true, Guarded: true},
	}}})
	testkit.Check(t, err)
	people := ledger.People{Store: w.Store}
	admin := ledger.Caller{Token: testkit.Must(people.OwnerToken("cli"))}
	invite := testkit.Must(people.CreateInvite(admin, api.NewInvite{User: "ann", Role: api.RoleOperator}))
	guest := ledger.Caller{Token: testkit.Must(people.SignIn(api.SignIn{Code: invite.Code, Name: "phone"}, admin.Token.Kind, ""))}
	refusal := func(c ledger.Caller, req api.NewLanding) string {
		_, err := w.Land(c, w.session, req)
		return codeOf(err)
	}
	w.report(moveTo(api.StateIdle), agent.Report{Sandboxed: true})
	testkit.Same(t, "with no worktree", refusal(owner, api.NewLanding{}), api.CodeNoWorktree)
	w.report(agent.Report{Moved: &agent.Moved{Where: api.Where{Cwd: "/trees/k"}, Key: "k"}})
	testkit.Same(t, "the refusals",
		[]string{refusal(guest, api.NewLanding{Push: true}), refusal(guest, api.NewLanding{PR: true}), refusal(owner, api.NewLanding{PR: true, Squash: true})},
		[]string{api.CodeSandboxRequired, api.CodeSandboxRequired, api.CodeInvalid})

	_, err = w.StartUndo(guest, w.session, ledger.NewJob{Kind: api.JobUndo}, true)
	testkit.Same(t, "an undo by force", codeOf(err), api.CodeSandboxRequired)

	job := testkit.Must(w.Land(guest, w.session, api.NewLanding{}))
	commands := w.commands()
	testkit.Same(t, "the agent's last command", commands[len(commands)-1], wire.Payload(&link.Stop{}))
	w.endRun(agent.End{Taken: 2})
	var args link.Land
	testkit.Check(t, json.Unmarshal(w.commands()[0].(*link.Start).OnlyJob.Args, &args))
	testkit.Same(t, "a guest's", args.Guest, true)

	job.State, job.Failure, job.Landing = api.JobFailed, &api.Failure{Code: api.CodeConflict}, &api.Landing{URL: "javascript:alert(1)"}
	w.report(agent.Report{Event: &api.Event{Kind: api.EventJob, Job: &job}})
	testkit.Same(t, "once it has failed", []any{w.now().Unread, w.now().Job.Landing.URL}, []any{true, ""})
	w.queue("resolve it")
	testkit.Same(t, "with a prompt that waits for the run's end", w.now().Status, api.StatusStarting)
}
