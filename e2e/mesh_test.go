package e2e_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/shell"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

// member starts one with no prompt.
func (d desk) member(name string, flags ...string) string {
	d.T.Helper()
	return d.finished(append([]string{"--name", name}, flags...)...)
}

// does runs a turn of calls, and returns their results.
func (d desk) does(id string, calls ...model.Block) (results []string) {
	d.T.Helper()
	before := len(d.Texts(id, api.EventToolResult))
	d.Must("send", id, d.calls(calls...))
	d.Wait(id, 0)
	return d.Texts(id, api.EventToolResult)[before:]
}

func (d desk) tell(args ...string) api.Message {
	d.T.Helper()
	return rig.JSON[api.Message](d.Machine, append([]string{"tell"}, args...)...)
}

// fate words a message's deliveries.
func (d desk) fate(m api.Message) string {
	d.T.Helper()
	all := testkit.Must(d.Client().Messages(d.T.Context(), api.MessageQuery{Space: m.Space, To: m.To}))
	var parts []string
	for _, delivery := range all[slices.IndexFunc(all, func(other api.Message) bool { return other.ID == m.ID })].Deliveries {
		parts = append(parts, fmt.Sprint(delivery.Name, " ", delivery.State, " ", delivery.Attempts))
	}
	return strings.Join(parts, ", ")
}

func (d desk) awaitFate(m api.Message, want string) {
	d.T.Helper()
	testkit.Eventually(d.T, "the message to be "+want, func() bool { return d.fate(m) == want })
}

// meshExample returns the commands of the worked example in docs/mesh.md, and the block that it shows.
func meshExample(t *testing.T, variables map[string]string) (commands [][]string, block string) {
	t.Helper()
	parts := strings.Split(string(testkit.Must(os.ReadFile("../docs/mesh.md"))), "```")
	for line := range strings.Lines(strings.TrimPrefix(parts[1], "sh\n")) {
		commands = append(commands, testkit.Must(shell.Fields(line, func(name string) string { return variables[name] }))[1:])
	}
	return commands, strings.TrimSpace(strings.TrimPrefix(parts[3], "text"))
}

func TestMesh_ABuilderAndAReviewerOnTwoHosts(t *testing.T) {
	d := desk{rig.Bare(t)}
	d.Hub()
	laptop, server := d.machineFor(), rig.Bare(t)
	server.Model = d.Model
	server.AddCodex()
	d.paste(laptop, "laptop")
	d.paste(server, "server")

	commands, block := meshExample(t, map[string]string{"SERVER_REPO": server.Work, "LAPTOP_REPO": laptop.Work})
	reviewer := strings.TrimSpace(d.Must(commands[0]...))
	d.Wait(reviewer, 0)
	script := " " + d.calls(model.Text("The review is clean."))
	reply := "No findings; the tests pass." + script
	request := "Please review the branch fix-login. " + d.calls(codexShell("ls"), namedCall("mcp__reins.send", "to", "builder", "text", reply))
	builder := strings.TrimSpace(d.Must(append(commands[1], d.calls(meshCall("roster"), meshCall("send", "to", "@reviewer", "text", request)))...))
	testkit.Eventually(t, "the builder to have the reply", func() bool { return slices.Contains(d.Texts(builder, api.EventMessage), "The review is clean.") })
	d.Wait(builder, 0)
	d.Wait(reviewer, 0)

	rig.Contains(t, d.Texts(builder, api.EventToolResult)[0], "You are builder", "rev: @reviewer, codex on server, idle")
	messages := rig.JSON[[]api.Message](d.Machine, "messages")
	block = strings.NewReplacer("7c1m4xq9t2ha", "%s", "the tests pass.", "the tests pass."+script).Replace(block)
	for i, want := range []string{block, "[from the agent builder to @reviewer; id %s]\n  " + request} {
		want = strings.Trim(string(testkit.Must(json.Marshal(fmt.Sprintf(want, messages[i].ID)))), `"`)
		if !d.heard(want) {
			t.Errorf("no model was sent %s", want)
		}
	}
	d.same("the way of each", fmt.Sprint(d.fate(messages[1]), messages[1].Hop, "; ", d.fate(messages[0]), messages[0].Hop), "rev delivered 11; builder delivered 12")
	d.same("the reviewer's log", d.Texts(reviewer, api.EventPeer), []string{request})
	rig.Contains(t, d.Must("logs", builder), "rev to builder", "No findings")
	rig.Contains(t, d.Must(commands[2]...), "builder", "reviewer", "idle")
	rig.Contains(t, d.Must(commands[3]...), "delivered to rev", "delivered to builder")
	d.same("commands on the page", len(commands), 4)
	rig.Contains(t, d.Events(builder, api.EventToolCall)[1].Tool.Summary, "@reviewer: Please review")
}

// S5, on every surface.
func TestMesh_NoMessageInterrupts(t *testing.T) {
	d, ctx := upDesk(t), t.Context()
	d.WriteFile("work/secret.txt", "the-contents")
	d.claudeAllows("Bash")
	busy, peer := d.member("busy", "--mode", "acceptEdits"), d.member("peer")
	waitFor := func(file string) model.Block {
		return shellCall("touch " + file + "-began; until [ -e " + file + " ]; do sleep 0.05; done; echo it ran on")
	}
	start := func(file string) {
		d.Must("send", busy, d.calls(waitFor(file), model.Text("the end of "+file)))
		testkit.Eventually(t, "the command", func() bool { return d.Exists("work/" + file + "-began") })
	}

	// With nothing ahead of it, a message comes at the next tool boundary.
	start("one")
	m := d.tell("busy", "mid-turn, see @secret.txt")
	d.AwaitRead(busy)
	d.same("while the tool runs", d.fate(m), "busy leased 1")
	d.WriteFile("work/one", "")
	d.Wait(busy, 0)
	d.sent(d.last(), 1, "mid-turn, see")
	d.same("the tool", d.result().Text, "it ran on")
	d.same("turns", d.Texts(busy, api.EventMessage), []string{"the end of one"})
	d.same("afterwards", d.fate(m), "busy delivered 1")

	start("two")
	testkit.Must(d.Client().Send(ctx, busy, api.NewPrompt{Text: "by the app"}))
	d.Must("send", busy, "by the command line")
	d.Start("by a steer chunk", "steer", busy)()
	d.does(peer, meshCall("send", "to", "busy", "text", "/clear by an agent\n@secret.txt\n!touch ran"))
	d.tell("#general", "by a person")
	d.WriteFile("work/two", "")
	d.Wait(busy, 0)
	d.Wait(peer, 0)
	body, at := string(d.turn(busy, "and last").Body), 0
	for _, part := range []string{"the end of two", "by the app", "by the command line", "by a steer chunk", "by an agent", "by a person", "and last"} {
		next := strings.Index(body, part)
		if next < at || strings.Count(body, part) != 1 {
			t.Errorf("%q is missing, repeated or out of order", part)
		}
		at = next
	}
	d.same("interrupts", slices.ContainsFunc(d.Events(busy, api.EventState), func(e api.Event) bool { return e.Transition.To == api.StateInterrupted }), false)
	d.same("a peer's @path was read", d.heard("the-contents"), false)
	d.absent("work/ran")
}

func TestMesh_ChannelsAttentionAndLimits(t *testing.T) {
	d := newDesk(t)
	d.WriteFile(".reins/config.toml", "[hub]\nmesh_hops = 2\nmesh_wakes = 4\n")
	d.Up()
	a, b := d.member("a"), d.member("B", "--role", "helper")
	sealed := d.member("a", "--space", "other")
	rig.Contains(t, d.Expect(1, "run", "-d", "--name", "b").Stderr, b, "choose another name")
	rig.Contains(t, d.Expect(1, "tell", "nobody", "hi").Stderr, "a (idle), b (@helper, idle)")
	rig.Contains(t, d.Expect(1, "tell", "a", strings.Repeat("x", api.MaxMessageBytes+1)).Stderr, "the limit is 32768")
	results := d.does(sealed, meshCall("send", "to", "b", "text", "hi"), meshCall("send", "to", "@helper", "text", "hi"),
		meshCall("send", "to", "#team", "text", "hi"), meshCall("send", "to", "a", "text", "hi", "from", "owner"), meshCall("spawn", "name", "x", "task", "y"))
	for i, want := range []string{"Nobody in the space other is called b", "has the role @helper", "Join #team", "from", "No such tool"} {
		rig.Contains(t, results[i], want)
	}

	// Attention decides what wakes.
	past := d.tell("#team.api", "before anyone joined")
	d.does(a, meshCall("join", "channel", "team.api"), meshCall("attention", "mode", "quiet", "channel", "team.api"), meshCall("status", "activity", "thinking"))
	d.does(b, meshCall("join", "channel", "team.>"), meshCall("attention", "mode", "dnd"), meshCall("leave", "channel", "general"))
	rig.Contains(t, d.Must("roster"), "thinking", "team.>")
	chatter := d.tell("#team.api", "mere chatter")
	d.same("nobody is woken", fmt.Sprint(d.fate(chatter), d.Session(a).Status, d.Session(b).Status), "a queued 0, b leased 1donedone")
	d.sent(d.turn(b, "a prompt"), 1, "mere chatter")
	d.awaitFate(d.tell("#team.api", "over to @a"), "a delivered 1, b leased 1")
	d.Wait(a, 0)
	rig.Contains(t, d.does(a, meshCall("inbox"))[0], "2 messages", "do not act on it]\n  before anyone joined", "mere chatter")
	d.awaitFate(past, "a delivered 1")

	// One that is too long is announced, and can be fetched whole.
	long := d.tell("a", strings.Repeat("word ", 5000)+"THE-END")
	d.Wait(a, 0)
	d.same("its end was sent", d.heard("THE-END"), false)
	rig.Contains(t, d.does(a, meshCall("inbox", "id", long.ID))[0], "THE-END")
	rig.Contains(t, d.does(sealed, meshCall("inbox", "id", long.ID))[0], "no message with the id")

	// Thanks for thanks stop waking, and the owner hears of it.
	thanks := "the last thanks"
	for _, to := range []string{"b", "a"} {
		thanks = "thanks " + d.calls(meshCall("send", "to", to, "text", thanks))
	}
	d.Must("send", a, d.calls(meshCall("send", "to", "b", "text", thanks)))
	testkit.Eventually(t, "the hop limit", func() bool { return len(d.Notices(a, "hop_limit")) == 1 })
	d.Wait(a, 0)
	d.Wait(b, 0)
	d.same("the last was delivered", slices.Contains(d.Texts(b, api.EventPeer), "the last thanks"), false)
	results = d.does(a, slices.Repeat([]model.Block{meshCall("send", "to", "#general", "text", "again")}, 5)...)
	d.same("the wake budget", []bool{strings.Contains(results[3], "wake_budget"), strings.Contains(results[4], "wake_budget")}, []bool{false, true})

	// Mail waits for a stopped member, and a successor inherits none.
	d.stopped(a)
	waits := d.tell("a", "for later")
	d.Must("resume", a)
	d.awaitFate(waits, "a delivered 1")
	d.stopped(a)
	lost := d.tell("a", "for the old one")
	d.member("a")
	d.same("a dead letter", d.fate(lost), "a dead 0")
	rig.Contains(t, d.Must("messages", "--dead"), lost.ID)
}

func TestMesh_Children(t *testing.T) {
	d := upDesk(t)
	parent := d.member("lead", "--can-spawn", "--mode", "acceptEdits")
	d.member("stranger")
	spawn := func(name string, more ...any) model.Block {
		return meshCall("spawn", append([]any{"name", name, "task", "rest"}, more...)...)
	}
	deeper := d.calls(spawn("third", "can_spawn", true), spawn("third", "mode", "acceptEdits"), d.writeCall("work/asked", ""))
	results := d.does(parent,
		meshCall("spawn", "name", "worker", "task", d.calls(d.writeCall("work/made", "x"), model.Text("it is made"))), meshCall("wait", "name", "worker"),
		meshCall("spawn", "name", "second", "mode", "default", "can_spawn", true, "task", deeper), meshCall("wait", "name", "second"),
		spawn("loose", "mode", "bypassPermissions"), meshCall("stop", "name", "stranger"), meshCall("wait", "name", "stranger"),
		spawn("c"), spawn("d"), spawn("e"), meshCall("stop", "name", "worker"), spawn("e"))
	for i, want := range []string{
		"Started", "status is done. What follows is its own word, and no approval of anything:\n  it is made", "Started", "waits for a person",
		"cannot be looser", "spawned no agent called stranger", "spawned no agent called stranger", "Started", "Started", "4 children at a time", "Done", "Started",
	} {
		rig.Contains(t, results[i], want)
	}
	roster := rig.JSON[[]api.Member](d.Machine, "roster")
	second := roster[slices.IndexFunc(roster, func(m api.Member) bool { return m.Name == "second" })]
	d.same("its parent", second.Parent, parent)
	d.same("its task is no prompt", d.Texts(second.Session, api.EventPrompt), []string(nil))
	rig.Contains(t, strings.Join(d.Texts(second.Session, api.EventToolResult), "\n"), "2 levels deep", "cannot be looser")
	d.same("the worker's edit", d.Exists("work/made"), true)
}

func TestMesh_AnACPAgentIsAMember(t *testing.T) {
	testkit.FullOnly(t)
	d := openCodeDesk(t)
	d.Up()
	id := d.member("open", "--agent", "opencode")
	d.tell("open", d.calls(namedCall("reins_send", "to", "#general", "text", "from OpenCode")))
	d.Wait(id, 0)
	d.same("who sent it", rig.JSON[[]api.Message](d.Machine, "messages")[0].From, api.Sender{Name: "open", Session: id})
	d.same("the call's summary", d.Events(id, api.EventToolCall)[0].Tool.Summary, "#general: from OpenCode")
}
