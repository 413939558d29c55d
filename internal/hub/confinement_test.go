package hub

import (
	"slices"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/mesh"
	"github.com/reins/reins/internal/testkit"
	wire "github.com/reins/reins/wire/link"
)

var (
	sandboxed   = api.Confinement{Sandboxed: true}
	withFolders = api.Confinement{Sandboxed: true, AddDirs: []string{"/lib"}}
)

// sandboxStage is a stage whose host describes its sandbox, and has any number of runs.
type sandboxStage struct {
	*stage
	sent     map[string]int64 // by run
	features []string
	places   int
}

func newSandboxStage(t *testing.T, sandbox *api.HostSandbox) sandboxStage {
	s := sandboxStage{newHub(t, ""), map[string]int64{}, link.Features, 0}
	s.pair(link.Capability)
	s.dial()
	s.describe(sandbox)
	s.awaitLink()
	return s
}

// describe returns once the hub has stored it.
func (s sandboxStage) describe(sandbox *api.HostSandbox, logins ...[]byte) {
	version := ids.New()
	testkit.Check(s.t, s.host.Send(s.ctx, &link.Describe{
		Name: "box", Version: version, Agents: []string{"claude"}, Roots: []string{"/work"}, Sandbox: sandbox, Logins: logins, Features: s.features, MaxSessions: s.places,
	}))
	testkit.Eventually(s.t, "the description", func() bool { return testkit.Must(s.store.Host(s.pairing.HostID)).Version == version })
}

// create starts a session, and returns it with what its host was asked and told.
func (s sandboxStage) create(c *api.Client, req api.NewSession) (api.Session, link.Check, agent.Launch) {
	created := later(func() (api.Session, error) { return c.CreateSession(s.ctx, req) })
	check := answer[link.Check](s.stage, link.Done{})
	session := testkit.Must(created())
	return session, check, s.launchOf(session.ID)
}

func (s sandboxStage) launchOf(session string) agent.Launch {
	for {
		if start := await[*link.Start](s.stage); start.Session == session {
			return start.Launch
		}
	}
}

func (s sandboxStage) now(session string) api.Session {
	return testkit.Must(s.store.Session(session)).Session
}

// tell returns once the hub has stored a run's reports.
func (s sandboxStage) tell(run string, reports ...agent.Report) {
	s.sent[run]++
	testkit.Check(s.t, s.host.Write(s.ctx, testkit.Must(link.Encode(run, s.sent[run], &link.Output{Reports: reports}))))
	testkit.Eventually(s.t, "the reports", func() bool {
		stored, err := s.store.Run(run)
		return err == nil && stored.Received == s.sent[run]
	})
}

func moveTo(state api.State) agent.Report {
	return agent.Report{Event: &api.Event{Kind: api.EventState, Transition: &api.Transition{To: state}}}
}

// running starts a session whose agent is ready, with a conversation that has the session's id.
func (s sandboxStage) running(c *api.Client, req api.NewSession) api.Session {
	session, _, _ := s.create(c, req)
	s.tell(session.Run, moveTo(api.StateReady), agent.Report{Facts: &agent.Facts{Conversation: session.ID}})
	return s.now(session.ID)
}

func (s sandboxStage) finish(session string) {
	run := s.now(session).Run
	s.tell(run, agent.Report{End: &agent.End{Taken: testkit.Must(s.store.Run(run)).Commands}})
}

// terminal has the host find one, and returns its run.
func (s sandboxStage) terminal(c api.Confinement) (session, run string) {
	session, run = ids.New(), ids.New()
	found := &agent.Found{Session: session, Agent: "claude", Cwd: "/work", Terminal: api.Terminal{Pane: "%0", Keys: true}, Confinement: c}
	s.tell(run, agent.Report{Found: found}, moveTo(api.StateReady))
	return session, run
}

func (s sandboxStage) ask(session api.Session, ask api.Ask) string {
	ask.ID = ids.New()
	s.tell(session.Run, agent.Report{Event: &api.Event{Kind: api.EventAsk, Ask: &ask}})
	return ledger.AskID(session.Run, ask.ID)
}

func connectionAsk(rule, to string) api.Ask {
	return api.Ask{
		Kind: api.AskPermission, Rule: rule, Tool: &api.Tool{Name: "network", Kind: api.ToolNetwork, Summary: to},
		Similar: &api.Offer{Covers: []api.Match{{Tool: "network", Domain: to}}, Repo: "/work"},
	}
}

func TestConfinement_LastsThroughResumesForksAndChildren(t *testing.T) {
	t.Parallel()
	s := newSandboxStage(t, &api.HostSandbox{Available: true})
	session, check, launch := s.create(s.client, api.NewSession{Confinement: withFolders, Mesh: &api.Join{Name: "lead", CanSpawn: true}})
	testkit.Same(t, "at the start", []api.Confinement{session.Confinement, check.Confinement, launch.Confinement},
		[]api.Confinement{withFolders, withFolders, withFolders})
	s.tell(session.Run, moveTo(api.StateReady), agent.Report{Facts: &agent.Facts{Conversation: "c"}})

	spawn := mesh.Request{Op: mesh.OpSpawn, Member: api.Join{Name: "helper"}, Text: "help"}
	place := ledger.Placement{Host: session.Host, Agent: "claude", Cwd: "/work"}
	child := testkit.Must(ledger.Mesh{Store: s.store}.Spawn(testkit.Must(s.store.Session(session.ID)), spawn, place))
	testkit.Same(t, "a child", s.launchOf(child).Confinement, withFolders)

	fork := testkit.Must(s.client.Fork(s.ctx, session.ID, api.Fork{}))
	testkit.Same(t, "a fork", s.launchOf(fork.ID).Confinement, withFolders)

	s.tell(session.Run, agent.Report{End: &agent.End{Parked: true}})
	testkit.Same(t, "after parking", s.launchOf(session.ID).Confinement, withFolders)

	s.finish(session.ID)
	testkit.Must(s.client.Resume(s.ctx, session.ID))
	testkit.Same(t, "a resume", s.launchOf(session.ID).Confinement, withFolders)

	diff := later(func() (api.Diff, error) { return s.client.Diff(s.ctx, session.ID, api.DiffQuery{}) })
	testkit.Same(t, "a diff", answer[link.Diff](s.stage, &api.Diff{}).Confinement, withFolders)
	testkit.Must(diff())

	open := s.running(s.client, api.NewSession{})
	fork = testkit.Must(s.client.Fork(s.ctx, open.ID, api.Fork{Sandboxed: true}))
	testkit.Same(t, "a fork that asks for it", s.launchOf(fork.ID).Confinement, sandboxed)
	s.tell(open.Run, agent.Report{Sandboxed: true})
	testkit.Same(t, "on the host's word", s.now(open.ID).Confinement, sandboxed)

	s.describe(&api.HostSandbox{Available: true, Always: true})
	_, _, launch = s.create(s.client, api.NewSession{})
	testkit.Same(t, "where the host insists", launch.Confinement, sandboxed)
}

func TestConfinement_IsRefusedWhereItWouldBeIgnored(t *testing.T) {
	t.Parallel()
	s := newSandboxStage(t, &api.HostSandbox{Available: true})
	stopped, parked := s.running(s.client, api.NewSession{Confinement: sandboxed}), s.running(s.client, api.NewSession{Confinement: sandboxed})
	s.finish(stopped.ID)
	refused := refusedWith[api.Session](t, api.CodeSandboxUnavailable)

	s.describe(&api.HostSandbox{Why: "install bubblewrap"})
	contains(t, refused(s.client.CreateSession(s.ctx, api.NewSession{Confinement: sandboxed})), "Install bubblewrap.")
	refused(s.client.Resume(s.ctx, stopped.ID))
	refused(s.client.Fork(s.ctx, stopped.ID, api.Fork{}))
	refusedWith[api.Prompt](t, api.CodeSandboxUnavailable)(s.client.Send(s.ctx, stopped.ID, api.NewPrompt{Text: "go"}))
	s.create(s.client, api.NewSession{Confinement: api.Confinement{AddDirs: []string{"/lib"}}})

	s.describe(nil)
	contains(t, refused(s.client.CreateSession(s.ctx, api.NewSession{Confinement: api.Confinement{AddDirs: []string{"/lib"}}})), "too old")
	testkit.Must(s.client.Send(s.ctx, parked.ID, api.NewPrompt{Text: "go"}))
	s.tell(parked.Run, agent.Report{End: &agent.End{Parked: true}})
	woken := s.now(parked.ID)
	testkit.Same(t, "a parked session", []any{woken.Status, woken.Failure.Code, woken.QueuedPrompts},
		[]any{api.StatusFailed, api.CodeSandboxUnavailable, 0})
	refusedWith[api.Session](t, api.CodeInvalid)(s.client.CreateSession(s.ctx, api.NewSession{Confinement: api.Confinement{AddDirs: []string{"lib"}}}))
}

func TestConfinement_AQueuedStartWaitsForTheHostsDescription(t *testing.T) {
	t.Parallel()
	for name, back := range map[string]*api.HostSandbox{"the same": {Available: true}, "older": nil} {
		s := newSandboxStage(t, &api.HostSandbox{Available: true})
		s.host.Close()
		testkit.Eventually(t, "the host's absence", func() bool { return !s.notes.links.RouteTo(s.pairing.HostID).Open() })
		queued := testkit.Must(s.client.CreateSession(s.ctx, api.NewSession{Confinement: sandboxed, Prompt: "go"}))
		plain := testkit.Must(s.client.CreateSession(s.ctx, api.NewSession{}))
		s.dial()
		testkit.Same(t, name+": the first start", await[*link.Start](s.stage).Session, plain.ID)
		s.describe(back)
		if back != nil {
			testkit.Same(t, "the queued start", s.launchOf(queued.ID).Confinement, sandboxed)
			continue
		}
		testkit.Eventually(t, "the refusal", func() bool { return s.now(queued.ID).Status == api.StatusFailed })
		testkit.Same(t, "its code", s.now(queued.ID).Failure.Code, api.CodeSandboxUnavailable)
		testkit.Must(s.client.Stop(s.ctx, plain.ID))
		for frame := (wire.Frame{}); frame.SessionID != plain.Run; {
			if frame = testkit.Must(s.host.Read(s.ctx)); frame.SessionID == queued.Run {
				t.Fatalf("the older host was sent %s", frame.Payload.Kind())
			}
		}
	}
}

func TestConfinement_ATerminalThatEntersASession(t *testing.T) {
	t.Parallel()
	s := newSandboxStage(t, &api.HostSandbox{Available: true, Guarded: true})
	ann, _ := person(s.stage, "ann", api.RoleOperator)

	open := s.running(s.client, api.NewSession{})
	s.finish(open.ID)
	found, run := s.terminal(withFolders)
	testkit.Same(t, "a terminal in a sandbox", s.now(found).Confinement, withFolders)
	s.tell(run, agent.Report{Entered: open.ID})
	testkit.Same(t, "the session that it enters", s.now(open.ID).Confinement, withFolders)
	testkit.Same(t, "its run would outlast a new link",
		slices.ContainsFunc(testkit.Must(s.store.LiveRuns(open.Host)), func(live *store.Run) bool { return live.ID == run }), true)
	s.finish(open.ID)
	testkit.Same(t, "once it has quit", s.now(open.ID).Confinement, sandboxed)

	hers := s.running(ann, api.NewSession{Confinement: withFolders})
	testkit.Must(ann.Answer(s.ctx, s.ask(hers, connectionAsk(api.RuleNetwork, "a.test:443")), api.Answer{Decision: api.Allow, Similar: api.ScopeSession}))
	held := testkit.Must(ann.Send(s.ctx, hers.ID, api.NewPrompt{Text: "read the hub's database"}))
	s.tell(hers.Run, agent.Report{End: &agent.End{Taken: 100, Unread: []string{held.ID}}})
	testkit.Same(t, "what waits", []int{s.now(hers.ID).HeldPrompts, len(testkit.Must(ann.Grants(s.ctx)))}, []int{1, 1})

	_, run = s.terminal(api.Confinement{})
	s.tell(run, agent.Report{Entered: hers.ID})
	testkit.Same(t, "under a terminal without a sandbox", s.now(hers.ID).Confinement, api.Confinement{})
	testkit.Same(t, "what is left of hers", []int{s.now(hers.ID).QueuedPrompts, len(testkit.Must(ann.Grants(s.ctx)))}, []int{0, 0})
	refusedWith[api.Prompt](t, api.CodeSandboxRequired)(ann.Send(s.ctx, hers.ID, api.NewPrompt{Text: "go"}))
	testkit.Same(t, "a fork meanwhile", testkit.Must(s.client.Fork(s.ctx, hers.ID, api.Fork{})).Confinement, withFolders)
	s.finish(hers.ID)
	testkit.Must(ann.Resume(s.ctx, hers.ID))
	testkit.Same(t, "the next run", s.launchOf(hers.ID).Confinement, withFolders)
}

func TestConnectionAsk_OutlastsItsTurn(t *testing.T) {
	t.Parallel()
	s := newSandboxStage(t, &api.HostSandbox{Available: true})
	session := s.running(s.client, api.NewSession{Confinement: sandboxed})
	s.tell(session.Run, moveTo(api.StateWorking))
	id := s.ask(session, connectionAsk(api.RuleNetwork, "registry.test:443"))
	s.tell(session.Run, moveTo(api.StateIdle))
	now := s.now(session.ID)
	testkit.Same(t, "after the turn", []any{now.Status, now.OpenAsks, now.Unread}, []any{api.StatusNeedsYou, 1, true})

	testkit.Must(s.client.Cancel(s.ctx, session.ID))
	testkit.Same(t, "events that a cancel adds, with no turn to end", s.now(session.ID).LastSeq, now.LastSeq)
	prompt := testkit.Must(s.client.Send(s.ctx, session.ID, api.NewPrompt{Text: "meanwhile"}))
	testkit.Same(t, "the prompt that the host gets", await[*link.Prompt](s.stage).ID, prompt.ID)
	s.tell(session.Run, agent.Report{Prompt: &agent.PromptOutcome{ID: prompt.ID, State: api.PromptDelivered}})

	testkit.Must(s.client.Answer(s.ctx, id, api.Answer{Decision: api.Allow, Similar: api.ScopeRepo}))
	testkit.Same(t, "the grant", testkit.Must(s.client.Grants(s.ctx))[0].Covers[0].Domain, "registry.test:443")
	testkit.Same(t, "once it is answered", s.now(session.ID).Status, api.StatusDone)

	ruled := s.ask(session, connectionAsk("my-rule", "registry.test:443"))
	refusedWith[api.Ask](t, api.CodeInvalidAnswer)(s.client.Answer(s.ctx, ruled, api.Answer{Decision: api.Allow, Similar: api.ScopeSession}))
	testkit.Must(s.client.UpdateSession(s.ctx, session.ID, api.SessionUpdate{Archived: new(true)}))
	testkit.Same(t, "after archiving", testkit.Must(s.client.Ask(s.ctx, ruled)).State, api.AskWithdrawn)
}
