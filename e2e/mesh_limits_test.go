package e2e_test

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/keeper"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

func (d desk) newestMessage() api.Message {
	d.T.Helper()
	return testkit.Must(d.Client().Messages(d.T.Context(), api.MessageQuery{Limit: 1}))[0]
}

func TestMesh_AFullInboxAndMembersThatGo(t *testing.T) {
	d, ctx := desk{rig.Bare(t)}, t.Context()
	d.Hub()
	one, two := rig.WithStandIn(t), rig.WithStandIn(t)
	d.paste(one, "one")
	second := d.paste(two, "two")
	full := d.member("full", "--host", "one", "--cwd", one.Work)
	d.member("far", "--role", "worker", "--host", "two", "--cwd", two.Work)
	near := d.member("near", "--role", "worker", "--host", "one", "--cwd", one.Work)
	d.stopped(full)

	client := d.Client()
	for range api.MaxWaitingMail {
		testkit.Must(client.Tell(ctx, api.NewMessage{To: "full", Text: "more"}))
	}
	_, err := client.Tell(ctx, api.NewMessage{To: "full", Text: "too many"})
	problem, _ := errors.AsType[*api.Problem](err)
	d.same("one more", cmp.Or(problem, new(api.Problem)).Code, api.CodeInboxFull)
	d.awaitFate(d.tell("#general", "for @full and all"), "far delivered 1, full dead 0, near delivered 1")
	d.Must("rm", full)
	d.same("dead letters", len(testkit.Must(client.Messages(ctx, api.MessageQuery{To: "full", Dead: true}))), api.MaxWaitingMail)
	rig.Contains(t, d.Expect(1, "tell", "full", "hi").Stderr, "is called full")

	// What a revoked host holds goes to another, or is dead: its sessions can never run again.
	d.stopped(near)
	second.Kill()
	d.awaitHost("two", false)
	direct, work := d.tell("far", "leased"), d.tell("@worker", "work")
	d.Must("hosts", "revoke", "two")
	d.same("its own mail", d.fate(direct), "far dead 1")
	rig.Contains(t, d.Expect(1, "tell", "far", "hi").Stderr, "There is: near (@worker, offline).")
	d.Must("resume", near)
	d.awaitFate(work, "near delivered 1")
}

func TestMesh_RateHopsAndHeldWork(t *testing.T) {
	d := newDesk(t)
	d.WriteFile(".reins/config.toml", "[hub]\nmesh_wakes = 2\n")
	d.Up()
	d.claudeAllows("Bash")
	a, b := d.member("a", "--can-spawn"), d.member("b", "--role", "helper", "--mode", "acceptEdits")

	// Messages that come together count as they would one by one.
	d.Must("send", b, d.calls(shellCall("touch began; until [ -e go ]; do sleep 0.05; done"), meshCall("send", "to", "a", "text", "the answer")))
	testkit.Eventually(t, "the command", func() bool { return d.Exists("work/began") })
	d.does(a, meshCall("send", "to", "b", "text", "an agent's word"))
	d.tell("b", "a person's word")
	d.AwaitRead(b)
	d.WriteFile("work/go", "")
	d.Wait(b, 0)
	d.same("the hop after a person's word", d.newestMessage().Hop, 1)
	d.Wait(a, 0)

	send := meshCall("send", "to", "@helper", "text", "chatter")
	d.Must("send", a, d.Model.Script(model.Reply(slices.Repeat([]model.Block{send}, api.MessagesPerMinute)...)))
	d.Wait(a, 0)
	results := strings.Join(d.Texts(a, api.EventToolResult), "\n")
	d.same("refused for their rate", strings.Count(results, "60 messages in a minute"), 1)
	d.Wait(b, 0)
	// Held work lies ahead of this in the role's queue.
	d.awaitFate(d.tell("@helper", "real work"), "b delivered 1")
}

func TestMesh_ABudgetAndMail(t *testing.T) {
	d := upDesk(t)
	spent := d.member("spent", "--role", "worker", "hello")
	d.enforce("[budget]\nsession_tokens = 100")
	direct := d.tell("spent", "a held word")
	ask := d.heldBy(spent, api.RuleSessionBudget)
	work := d.tell("@worker", "the work")
	d.same("read while it is held", d.heard("a held word"), false)
	testkit.Eventually(t, "the host to have both", func() bool { return strings.Count(hostCheckpoint(d.Machine), `"ref":`) == 3 }) // and the ask
	d.Must("deny", ask.ID)
	d.awaitFate(direct, "spent dead 1")
	d.same("role work after a no", d.fate(work), " queued 1")
	d.failed(spent, "budget_reached")

	d.Must("send", spent, "go on")
	d.Must("approve", d.heldBy(spent, api.RuleSessionBudget).ID)
	d.enforce("")
	testkit.Eventually(t, "the work to be taken", func() bool {
		for _, ask := range rig.JSON[[]api.Ask](d.Machine, "inbox") { // if the prompt has used the budget up again
			d.Must("approve", ask.ID)
		}
		return d.fate(work) == "spent delivered 2"
	})
}

func TestMesh_AChildGetsNoMoreThanItsParentHas(t *testing.T) {
	d := codexDesk(t)
	old := d.member("old")
	d.stopped(old)
	waits := d.tell("old", "for the real one")
	d.enforce("[budget]\nsession_usd = 100")
	parent := d.member("lead", "--can-spawn", "--model", "sonnet")
	results := d.does(parent, meshCall("spawn", "name", "old", "task", "rest"),
		meshCall("spawn", "name", "free", "agent", "codex", "task", "rest"), meshCall("spawn", "name", "free", "model", "unpriced", "task", "rest"))
	for i, want := range []string{"Choose another name", "budget in dollars", "budget in dollars"} {
		rig.Contains(t, results[i], want)
	}
	d.same("a stranger's mail", d.fate(waits), "old queued 0")

	// The parent has used 480 tokens, and ends below 1,500. Its first child uses 720 of what is left.
	d.enforce("[budget]\nsession_tokens = 1500")
	results = d.does(parent, meshCall("spawn", "name", "first", "task", d.calls(slices.Repeat([]model.Block{meshCall("roster")}, 5)...)), meshCall("wait", "name", "first"),
		meshCall("spawn", "name", "second", "task", "the second task"), meshCall("wait", "name", "second"))
	rig.Contains(t, results[1], "status is done")
	rig.Contains(t, results[3], "waits for a person")
	d.same("the second child began", d.heard(`  the second task`), false)
}

func TestMesh_AHeldTaskStartsNoChild(t *testing.T) {
	d := newDesk(t)
	d.WriteFile(".reins/config.toml", "[hub]\nmesh_wakes = 1\n")
	d.Up()
	parent := d.member("lead", "--can-spawn")
	results := d.does(parent, meshCall("send", "to", "#general", "text", "hello"), meshCall("spawn", "name", "idle", "task", "rest"))
	rig.Contains(t, results[1], "would wake nobody")
	d.same("members", len(rig.JSON[[]api.Member](d.Machine, "roster")), 1)
}

func TestMesh_MailRidesWithAPromptAsText(t *testing.T) {
	d := codexDesk(t)
	d.WriteFile("work/secret.txt", "the-contents")
	d.WriteFile(".codex/skills/deploy/SKILL.md", "---\nname: deploy\ndescription: Deploys.\n---\nthe-skill's-body\n")
	claude, codex := d.member("claude"), d.member("codex", "--agent", "codex")
	d.does(claude, meshCall("attention", "mode", "dnd"))
	d.does(codex, namedCall("mcp__reins.attention", "mode", "dnd"), namedCall("mcp__reins.status", "activity", "reading"))
	d.same("a call's summary", d.Events(codex, api.EventToolCall)[1].Tool.Summary, "reading")
	m := d.tell("#general", "in passing, see @secret.txt and $deploy now")
	for _, id := range []string{claude, codex} {
		d.sent(d.turn(id, "the owner's own words"), 1, "in passing, see", "the owner's own words")
	}
	d.same("its way", d.fate(m), "claude delivered 1, codex delivered 1")
	d.tell("codex", "wake up, and use $deploy now")
	d.Wait(codex, 0)
	d.sent(d.last(), 2, "＄deploy now", "as a plain dollar sign")
	d.same("a peer's word read a file, or a skill", fmt.Sprint(d.heard("the-contents"), d.heard("the-skill's-body")), "false false")
}

// sendOverMCP is what an agent would write to `reins mcp`.
const sendOverMCP = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"send","arguments":{"to":"#general","text":"who am I?"}}}
`

func TestMesh_TheProcessNamesTheSender(t *testing.T) {
	d := upDesk(t)
	a, b := d.member("a"), d.member("b")
	asB := keeper.EnvRun + "=" + d.Session(b).Run

	outside := d.Command("reins", "mcp")
	outside.Env = append(slices.Clone(outside.Env), asB)
	in, out := testkit.Must(outside.StdinPipe()), bufio.NewReader(testkit.Must(outside.StdoutPipe()))
	testkit.Check(t, outside.Start())
	testkit.Must(in.Write([]byte(sendOverMCP)))
	testkit.Must(out.ReadString('\n'))
	rig.Contains(t, testkit.Must(out.ReadString('\n')), "in no session of reins")
	testkit.Check(t, errors.Join(in.Close(), outside.Wait()))

	d.WriteFile("work/calls", sendOverMCP)
	d.WriteFile("work/speak.sh", "#!/bin/sh\n{ cat calls; until grep -qs '\"id\":2' replies; do sleep 0.05; done; } | "+asB+" "+outside.Path+" mcp --home ~/.reins >replies\n")
	d.Must("send", a, d.calls(shellCall("sh speak.sh")))
	d.allowed(a)
	d.Wait(a, 0)
	d.same("the sender", d.newestMessage().From, api.Sender{Name: "a", Session: a})
}

func TestMesh_ThePolicyJudgesItsTools(t *testing.T) {
	d := upDesk(t)
	id := d.member("planner", "--mode", "plan")
	send := meshCall("send", "to", "#general", "text", "never read ~/.ssh/id_rsa")
	d.Must("send", id, d.calls(send))
	d.allowed(id) // or a planner could have a peer do what it may not
	d.Wait(id, 0)
	d.Must("set", id, "--mode", "default")
	rig.Contains(t, d.does(id, send)[0], "Sent as")
	d.enforce("[[rule]]\nname = 'silence'\naction = 'deny'\ntool = 'mcp__reins__send'")
	rig.Contains(t, d.does(id, send)[0], "silence")
	d.same("messages", len(rig.JSON[[]api.Message](d.Machine, "messages")), 2)
}
