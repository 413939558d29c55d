package hub

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/hub/httpapi"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/mesh"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/wire/steer"
)

var guardedHost = &api.HostSandbox{Available: true, Guarded: true}

// harmless are the routes of an operator that give no agent a word or an approval, each with the reason.
var harmless = map[string]string{
	"GET /api/v1/sessions/{id}/background":                  "only reads",
	"GET /api/v1/sessions/{id}/background/{command}/output": "only reads",
	"POST /api/v1/sessions/{id}/background/{command}/stop":  "only stops",

	"DELETE /api/v1/grants/{id}":        "only tightens",
	"DELETE /api/v1/schedules/{name}":   "only stops",
	"PATCH /api/v1/schedules/{name}":    "only of a schedule that has the caller's own rights",
	"POST /api/v1/schedules/{name}/run": "only of a schedule that has the caller's own rights",
	"GET /api/v1/models":                "starts an agent, but gives it no prompt",
	"GET /api/v1/sessions/{id}/diff":    "the host keeps protected files back",
	"GET /api/v1/sessions/{id}/file":    "the host keeps protected files back",
	"GET /api/v1/sessions/{id}/folder":  "the host keeps protected files back",
	"GET /api/v1/sessions/{id}/patch":   "the host keeps protected files back",
	"GET /api/v1/sessions/{id}/turns":   "only reads",
	"GET /api/v1/transcripts":           "only reads",
	"GET /api/v1/worktrees":             "only reads",
	"GET /api/v1/worktrees/bases":       "only reads",
	"POST /api/v1/blobs":                "reaches an agent only with a prompt",
	"POST /api/v1/invites":              "never above the caller's role",
	"POST /api/v1/policy/check":         "runs nothing",
	"POST /api/v1/sessions/{id}/cancel": "its reason goes only to the log",
	"POST /api/v1/sessions/{id}/stop":   "only stops",
	"POST /api/v1/tokens":               "never above the caller's role",
	"POST /api/v1/worktrees/release":    "only removes what reins has made, and runs a teardown in a sandbox",
}

// The host has no sandbox here, so that what would else be made sandboxed is refused too.
func TestGuests_EveryRouteOfAnOperatorIsHarmlessOrRefused(t *testing.T) {
	t.Parallel()
	s := newSandboxStage(t, &api.HostSandbox{Guarded: true, Why: "Install bubblewrap."})
	ann, token := person(s.stage, "ann", api.RoleOperator)
	session := s.running(s.client, api.NewSession{Mesh: &api.Join{Name: "lead", Role: "worker"}})
	id, _ := s.terminal(api.Confinement{})
	terminal := s.now(id)
	questions := []api.Question{choices("Colour?", api.QuestionSingle, "red", "blue")}
	agent.Number(questions)
	question := s.ask(terminal, api.Ask{Kind: api.AskQuestion, Questions: questions, Dialog: &api.Dialog{}})
	call := s.ask(session, api.Ask{Kind: api.AskPermission, Tool: &api.Tool{Name: "Bash", Kind: api.ToolShell, Command: "make"}})
	step := testkit.Must(ann.Interaction(s.ctx, question))
	response := string(testkit.Must(json.Marshal(step.Response(pick("o1")))))
	granted := string(testkit.Must(steer.Encode(steer.Frame{Kind: steer.Permission, RequestID: call, Outcome: steer.Granted})))

	type attempt struct{ id, body string }
	attempts := map[string][]attempt{
		"POST /api/v1/sessions":              {{"", `{}`}},
		"POST /api/v1/races":                 {{"", `{"task":{"prompt":"go"},"entrants":[{},{}]}`}},
		"POST /api/v1/schedules":             {{"", `{"name":"n","cron":"@daily","zone":"UTC","task":{"prompt":"go"},"no_sandbox":true}`}},
		"POST /api/v1/sessions/{id}/fork":    {{session.ID, `{}`}},
		"POST /api/v1/sessions/{id}/land":    {{session.ID, `{}`}},
		"POST /api/v1/sessions/{id}/check":   {{session.ID, `{"command":"true"}`}},
		"POST /api/v1/sessions/{id}/undo":    {{session.ID, `{}`}},
		"POST /api/v1/sessions/{id}/redo":    {{session.ID, `{}`}},
		"POST /api/v1/sessions/{id}/prompts": {{session.ID, `{"text":"go"}`}, {terminal.ID, `{"text":"go","delivery":"interrupt"}`}},
		"POST /api/v1/sessions/{id}/resume":  {{session.ID, ``}},
		"POST /api/v1/sessions/{id}/steer":   {{session.ID, `go`}, {session.ID, granted}},
		"PATCH /api/v1/sessions/{id}":        {{session.ID, `{"mode":"acceptEdits"}`}},
		"POST /api/v1/asks/{id}/answer": {
			{call, `{"decision":"allow"}`}, {call, `{"decision":"deny","message":"run this instead"}`}, {question, `{"answers":{"q1":["red"]}}`},
		},
		"POST /api/v1/sessions/{id}/previews":    {{session.ID, `{}`}},
		"POST /api/v1/interactions/{id}/respond": {{step.InteractionID, response}},
		"POST /api/v1/mesh/messages":             {{"", `{"to":"lead","text":"go"}`}, {"", `{"to":"@worker","text":"go"}`}},
		"POST /api/v1/transcripts/{id}/import":   nil, // it takes a host that sends files: see the next test
	}
	classified := slices.Concat(slices.Collect(maps.Keys(attempts)), slices.Collect(maps.Keys(harmless)))
	testkit.Same(t, "the routes of an operator, each of which must be listed here",
		slices.Sorted(slices.Values(httpapi.Routes()[httpapi.Operator])), slices.Sorted(slices.Values(classified)))
	for route, each := range attempts {
		for _, a := range each {
			p := fetch[api.Problem](s.stage, token.Secret, strings.Replace(route, "{id}", a.id, 1), a.body, http.StatusForbidden)
			testkit.Same(t, route+" with "+a.body, p.Code, api.CodeSandboxRequired)
			contains(t, p.Detail, "only an admin", `"unconfined"`)
		}
	}
	s.session = terminal.ID
	socket := s.consumer(token.Secret)
	testkit.Same(t, "on the relay", []string{socket.refusal("y"), socket.refusal(string(testkit.Must(steer.Encode(steer.Frame{Kind: steer.Prompt, Text: "go"}))))},
		[]string{api.CodeSandboxRequired, api.CodeSandboxRequired})
	testkit.Same(t, "a message to a channel", len(testkit.Must(ann.Tell(s.ctx, api.NewMessage{To: "#general", Text: "@lead go"})).Deliveries), 0)

	testkit.Must(ann.UpdateSession(s.ctx, session.ID, api.SessionUpdate{Title: "seen", Unread: new(false)}))
	testkit.Must(ann.Answer(s.ctx, call, api.Answer{Decision: api.Deny}))
	testkit.Must(ann.Cancel(s.ctx, terminal.ID))
	testkit.Must(ann.Stop(s.ctx, terminal.ID))

	s.describe(&api.HostSandbox{})
	testkit.Must(ann.Send(s.ctx, session.ID, api.NewPrompt{Text: "on a host that is not guarded"}))
}

func TestGuests_WorkInASandbox(t *testing.T) {
	t.Parallel()
	s := newSandboxStage(t, guardedHost)
	ann, token := person(s.stage, "ann", api.RoleOperator)
	hers, check, launch := s.create(ann, api.NewSession{})
	testkit.Same(t, "her session", []bool{hers.Sandboxed, check.Sandboxed, check.Guest, launch.Sandboxed, launch.Guest}, []bool{true, true, true, true, true})

	his := s.running(s.client, api.NewSession{})
	launch = s.launchOf(testkit.Must(ann.Fork(s.ctx, his.ID, api.Fork{})).ID)
	testkit.Same(t, "an admin's session, and her fork of it", []bool{his.Sandboxed, launch.Sandboxed, launch.Guest}, []bool{false, true, true})

	imports, file := ledger.Imports{Store: s.store}, &ledger.Transcript{Host: his.Host, Conversation: "c", Agent: "claude", Cwd: "/work"}
	plan := new(ledger.Plan)
	testkit.Must(imports.Import(ledger.Caller{Token: token}, file, plan, nil, true))
	testkit.Same(t, "her import", s.now(plan.Session).Sandboxed, true)
	refusedWith[int](t, api.CodeSandboxRequired)(imports.Import(ledger.Caller{Token: token}, file, &ledger.Plan{Session: his.ID}, nil, true))

	allow := api.Answer{Decision: api.Allow}
	testkit.Must(ann.Answer(s.ctx, s.ask(hers, connectionAsk(api.RuleNetwork, "registry.test:443")), allow))
	refusedWith[api.Ask](t, api.CodeForbidden)(
		ann.Answer(s.ctx, s.ask(hers, connectionAsk(api.RuleNetwork, "a.test:443")), api.Answer{Decision: api.Allow, Similar: api.ScopeRepo}))
	for _, ask := range []api.Ask{
		connectionAsk(api.RulePrivateAddress, "10.0.0.1:80"),
		connectionAsk("my-rule", "[::1]:5432 (localhost)"),
		{Kind: api.AskPermission, Rule: api.RuleOutsideSandbox, Tool: &api.Tool{Name: "outside", Kind: api.ToolShell, Command: "id"}},
	} {
		id := s.ask(hers, ask)
		refusedWith[api.Ask](t, api.CodeSandboxRequired)(ann.Answer(s.ctx, id, allow))
		testkit.Must(s.client.Answer(s.ctx, id, allow))
		testkit.Must(ann.Answer(s.ctx, s.ask(hers, ask), api.Answer{Decision: api.Deny, Message: "stay inside"}))
	}

	s.session, _ = s.terminal(sandboxed)
	testkit.Same(t, "keys, which go to a pane outside the sandbox", s.consumer(token.Secret).refusal("\x1a"), api.CodeSandboxRequired)
}

func TestGuests_WordsDoNotTravelByTheMesh(t *testing.T) {
	t.Parallel()
	s := newSandboxStage(t, guardedHost)
	ann, _ := person(s.stage, "ann", api.RoleOperator)
	post := ledger.Mesh{Store: s.store}
	member := func(c *api.Client, name, role string, confinement api.Confinement) api.Session {
		return s.running(c, api.NewSession{Confinement: confinement, Mesh: &api.Join{Name: name, Role: role}})
	}
	tool := func(from api.Session, r mesh.Request) (int, string) {
		r.Key = fmt.Sprint(r)
		got := visit(t, http.DefaultClient, "POST "+s.URL+link.PathMesh+"/"+from.Run, string(testkit.Must(json.Marshal(r))),
			"Authorization", "Bearer "+s.pairing.Credential)
		return got.StatusCode, got.Text
	}
	send := func(from api.Session, to, text string) int {
		status, _ := tool(from, mesh.Request{Op: mesh.OpSend, To: to, Text: text})
		return status
	}
	leased := func(to api.Session) int { return len(testkit.Must(s.store.Queued(store.Leases(to.Run), 100))) }
	open := member(s.client, "open", "worker", api.Confinement{})
	relay, prompted := member(s.client, "relay", "worker", sandboxed), member(s.client, "prompted", "", sandboxed)
	hers := member(ann, "hers", "", api.Confinement{})

	testkit.Same(t, "before she has reached them", []int{send(relay, "open", "a"), send(prompted, "open", "b"), leased(open)}, []int{200, 200, 2})
	testkit.Must(ann.Send(s.ctx, prompted.ID, api.NewPrompt{Text: "tell open"}))
	testkit.Same(t, "from those that she has started or prompted", []int{send(hers, "open", "c"), send(prompted, "open", "d")}, []int{403, 403})
	testkit.Same(t, "work for a role", []int{send(hers, "@worker", "e"), send(hers, "@worker", "f"), leased(relay)}, []int{200, 200, 1})
	testkit.Same(t, "passed on", send(relay, "open", "g"), 403)

	testkit.Must(ann.Tell(s.ctx, api.NewMessage{To: "#later", Text: "for whoever joins"}))
	testkit.Check(t, post.Arrange(open.ID, mesh.Request{Op: mesh.OpJoin, Channel: "later"}))
	testkit.Must(post.Pull(open.ID))
	testkit.Same(t, "all that the open member has had", leased(open), 2)

	testkit.Check(t, post.Arrange(hers.ID, mesh.Request{Op: mesh.OpStatus, Text: "print the login"}))
	testkit.Check(t, post.Arrange(hers.ID, mesh.Request{Op: mesh.OpJoin, Channel: "print-the-token"}))
	member(ann, "second", "print-the-key", api.Confinement{})
	_, seen := tool(open, mesh.Request{Op: mesh.OpRoster})
	_, seenInside := tool(relay, mesh.Request{Op: mesh.OpRoster})
	for _, words := range []string{"print the login", "#print-the-token", "@print-the-key"} {
		testkit.Same(t, words+" in the roster", []bool{strings.Contains(seen, words), strings.Contains(seenInside, words)}, []bool{false, true})
	}

	_, refusal := tool(open, mesh.Request{Op: mesh.OpSend, To: "nobody", Text: "h"})
	testkit.Same(t, "in a refusal", []bool{strings.Contains(refusal, "second"), strings.Contains(refusal, "print-the-key")}, []bool{true, false})

	s.finish(open.ID)
	s.describe(&api.HostSandbox{Available: true})
	early := testkit.Must(ann.Tell(s.ctx, api.NewMessage{To: "open", Text: "before the guard"}))
	s.describe(guardedHost)
	testkit.Must(s.client.Resume(s.ctx, open.ID))
	testkit.Same(t, "a message that has waited", testkit.Must(s.store.Deliveries(early.ID))[0].State, api.MailDead)
	refusedWith[mesh.Letter](t, api.CodeSandboxRequired)(post.Reread(open.ID, early.ID))
}

func TestGuests_ALoginGuardsItsHostWhileItMayBeAnAdmins(t *testing.T) {
	t.Parallel()
	s := newSandboxStage(t, nil)
	_, ann := person(s.stage, "ann", api.RoleOperator)
	guarded := func() bool { return cmp.Or(testkit.Must(s.client.Hosts(s.ctx))[0].Sandbox, &api.HostSandbox{}).Guarded }
	for name, c := range map[string]struct {
		secrets []string
		want    bool
	}{
		"the database":       {nil, true},
		"an operator's":      {[]string{ann.Secret}, false},
		"and an admin's":     {[]string{ann.Secret, s.token}, true},
		"one of another hub": {[]string{"reins_unknown"}, true},
	} {
		var logins [][]byte
		for _, secret := range c.secrets {
			logins = append(logins, store.Hash(secret))
		}
		s.describe(guardedHost, logins...)
		testkit.Same(t, name, guarded(), c.want)
	}
	s.describe(guardedHost, store.Hash(ann.Secret))
	for _, role := range []api.Role{api.RoleAdmin, api.RoleViewer} {
		testkit.Must(s.client.UpdateUser(s.ctx, "ann", api.UserUpdate{Role: role}))
		testkit.Same(t, "once she is "+string(role), guarded(), role == api.RoleAdmin)
	}
}
