package e2e_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

func TestPlainController_UsesEveryKind(t *testing.T) {
	d := newDesk(t)
	git := func(dir string, args ...string) {
		t.Helper()
		if out, err := d.Command("git", append([]string{"-C", dir, "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...).CombinedOutput(); err != nil {
			t.Fatalf("git %q: %s", args, out)
		}
	}
	d.WriteFile("work/notes.txt", "héllo")
	d.WriteFile("work/escapes.txt", strings.Repeat("\x01", 40_000))
	d.WriteFile("secret.txt", "outside")
	testkit.Check(t, os.Symlink("../secret.txt", filepath.Join(d.Work, "link")))
	git(d.Work, "add", ".")
	git(d.Work, "commit", "-m", "first")
	trees := filepath.Join(d.Home, "trees")
	c := newPlainController(d, `host.allow = ["roots"]`)
	d.same("the hello", c.nth(1, "payload.kind=link_hello").text("payload.hostId", "payload.protocolRange", "payload.configuration.decisionUrl"),
		"h1 map[max:9 min:9] "+c.url+"/decide")
	c.pingPong("hello")

	// Settings: all or nothing, and only what the owner allows.
	set := func(pairs ...string) doc {
		var entries []doc
		for pair := range slices.Chunk(pairs, 2) {
			entries = append(entries, doc{"key": "PERISCOPE_" + pair[0], "value": pair[1]})
		}
		return c.ask("host_configure", doc{"entries": entries})
	}
	for reason, pairs := range map[string][]string{
		"config-key-unknown":   {"WORKSPACE_ROOT", trees, "COLOUR", "red"},
		"config-value-invalid": {"WORKSPACE_ROOT", trees, "REPOSITORY_ROOT", d.Work, "BRANCH_SCHEME", "no-key"},
		"config-write-failed":  {"WORKSPACE_ROOT", trees, "CONTROLLER_URL", "ws://127.0.0.1:1"},
	} {
		d.same("a refused change", set(pairs...).text("refusal.reason", "configuration.workspaceRoot"), reason+" <nil>")
	}
	d.same("no provider", c.ask("workspace_list", doc{"fromIndex": 0}).text("refusal.reason"), "workspace-list-failed")
	d.same("the change", set("WORKSPACE_ROOT", trees, "REPOSITORY_ROOT", d.Work, "BRANCH_SCHEME", "agents/{key}").text("refusal", "configuration.workspaceRoot"), "<nil> "+trees)

	// A session in a worktree.
	tree := filepath.Join(trees, "fix")
	first := c.open("s-1", doc{"workspaceKey": "fix", "correlationId": "c-1", "gate": plainGate(doc{"holdAfterMs": 40_000})})
	d.same("the first transition", first.text("sessionId", "where.cwd", "where.branch", "correlationId"), "<nil> "+tree+" agents/fix c-1")
	d.same("while it is silent", c.ask("session_list", nil).text("sessions.0.sessionKey", "sessions.0.state", "provisioningCount"), "s-1 provisioning 1")
	long := strings.Repeat("a long answer ", 10_000)
	conversation := c.turn("s-1", "the first prompt "+d.calls(shellCall("touch made"), model.Text(long))).text("sessionId")
	d.same("the story", c.story("s-1"), []string{
		"spawning control create_requested", "spawning control prompt_submitted", "working hook UserPromptSubmit", "ready sdk-message system/init",
		"working sdk-message system/status", "working hook PreToolUse", "working hook PostToolUse", "working sdk-message system/status", "idle sdk-message result",
	})
	call := c.asked()[0]
	d.same("the decision request", call.text("toolName", "toolInput.command", "sessionId", "sessionKey", "cwd", "agentId"), "Bash touch made "+conversation+" s-1 "+tree+" <nil>")
	d.same("its entry", c.transition("s-1", 1, "cause.event=PreToolUse").text("entryId", "activity.kind", "activity.name"), call.text("toolUseId")+" tool Bash")
	lanes := map[string]bool{}
	for _, frame := range c.all("sessionId=s-1", "payload.body.update=agent_message") {
		lanes[frame.text("payload.kind", "payload.body.message.type")] = true
	}
	d.same("the lanes", lanes, map[string]bool{
		"session_delta stream_event": true, "session_delta system": true,
		"session_update system": true, "session_update assistant": true, "session_update user": true, "session_update result": true,
	})
	d.same("prompts are not echoed", len(c.all("payload.body.message.type=user")), 1)
	cut := c.nth(2, "payload.body.message.type=assistant")
	if text := cut.text("payload.body.message.message.content.0.text"); cut.number("payload.body.message.reins_cut.bytes") < len(long) ||
		!strings.HasPrefix(text, long[:20_000]) || !strings.HasSuffix(text, "[cut by reins from 140000 bytes]") {
		t.Errorf("the long message came as %.300s", cut)
	}
	d.same("a root while busy", set("WORKSPACE_ROOT", d.Home).text("refusal.reason"), "config-host-busy")

	c.send("s-1", "session_configure", doc{"model": "haiku", "permissionMode": "acceptEdits"})
	c.deciding("never", "")
	c.send("s-1", "session_prompt", doc{"text": d.calls(shellCall("touch never"))})
	c.await("the request", func() bool { return len(c.decisions) == 1 })
	rig.Contains(t, d.last().Model, "haiku")
	c.send("s-1", "session_cancel", nil)
	d.same("after a cancel", c.transition("s-1", 2, "cause.event=result").text("to"), "interrupted")
	c.await("the request to be dropped", func() bool { return c.aborted == 1 })
	d.absent("trees/fix/never")

	// Transcripts.
	entry := c.ask("transcript_list", doc{"fromIndex": 0}).list("entries")[0]
	d.same("the transcript", entry.text("sessionId", "cwd"), conversation+" "+tree)
	tail := func(slug, needle string) doc {
		return c.ask("transcript_tail", doc{"projectSlug": slug, "sessionId": conversation, "fromOffset": 0, "needle": needle})
	}
	slug := entry.text("projectSlug")
	d.same("probes", tail(slug, "first prompt").text("found")+" "+tail(slug, "no such words").text("found"), "true false")
	d.same("an escape", tail("..", "").text("kind", "refusal.reason"), "transcript_failed transcript-path-escape")
	what := "claude-transcript:" + slug + "/" + conversation
	receipt := c.askOn("s-1", "bulk_request", doc{"what": what, "fromOffset": 10, "postUrl": c.url + "/bulk"})
	c.locked(func() {
		got := c.bulk[receipt.text("deliveryId")]
		d.same("the delivery", got != "" && strings.HasPrefix(d.ReadFile(".claude/projects/" + slug + "/" + conversation + ".jsonl")[10:], got), true)
		d.same("its receipt", receipt.number("byteCount"), len(got))
	})
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a transcript went to another origin") }))
	defer elsewhere.Close()
	d.same("another origin", c.ask("bulk_request", doc{"what": what, "fromOffset": 0, "postUrl": elsewhere.URL}).text("kind", "refusal.reason"), "bulk_failed bulk-target-not-controller")

	// The repository.
	d.same("a listing", c.ask("repository_list", doc{"path": ""}).text("entries.1.name", "entries.2.name", "entries.2.sizeBytes", "entries.3"), "escapes.txt notes.txt 6 <nil>")
	read := func(path string, size int) doc { return c.ask("repository_read", doc{"path": path, "maxBytes": size}) }
	d.same("cut between characters", read("notes.txt", 2).text("text", "sizeBytes", "truncated"), "h 6 true")
	d.same("cut to fit the frame", read("escapes.txt", 49152).text("sizeBytes", "truncated"), "40000 true")
	for _, path := range []string{"../secret.txt", "link", filepath.Join(d.Home, "secret.txt")} {
		d.same(path, read(path, 100).text("text", "refusal.reason"), "<nil> repository-path-escape")
	}

	// Workspaces: one in use or with work in it stays.
	release := func(key string, force bool) doc {
		return doc{"workspaceKey": key, "path": nil, "deleteBranch": true, "force": force}
	}
	d.same("in use", c.ask("workspace_release", release("fix", true)).text("directoryRemoved", "refusal.reason"), "false workspace-release-failed")
	git(d.Work, "worktree", "add", "-b", "agents/ahead", filepath.Join(trees, "ahead"))
	git(filepath.Join(trees, "ahead"), "commit", "--allow-empty", "-m", "ahead")
	git(d.Work, "worktree", "add", "-b", "agents/clean", filepath.Join(trees, "clean"))
	list := c.ask("workspace_list", doc{"fromIndex": 0})
	d.same("the list", list.text("totalCount", "defaultBranch", "entries.0.key", "entries.0.aheadCount", "entries.0.merged"), "3 main ahead 1 false")

	// The host's end is the session's.
	d.Must("down")
	d.same("the last transition", c.transition("s-1", 1, "to=ended").text("cause.event"), "stop_requested")
	c.nth(1, "payload.kind=link_bye")
	c.host = d.Serve("host")
	c.awaitWelcomes(2)
	rig.Contains(t, c.nth(2, "payload.kind=link_hello").text("payload.capabilities"), "bulk-post", "workspace:git-worktree", "workspace:branch-scheme")
	var outcomes []string
	for _, r := range c.ask("workspace_release_bulk", doc{"releases": []doc{release("fix", false), release("ahead", false), release("clean", false), release("gone", false)}}).list("results") {
		outcomes = append(outcomes, r.text("directoryRemoved", "branchDeleted", "refusal.reason"))
	}
	d.same("releases", outcomes, []string{"false false workspace-release-failed", "false false branch-not-merged", "true true <nil>", "false false <nil>"})
	d.same("uncommitted work", d.Exists("trees/fix/made"), true)

	// A controller that sends an old session again starts nothing, and its key still carries requests.
	c.sendAs("s-1", 1, "session_new", doc{"workspaceKey": "fix"})
	c.locked(func() { c.sent["s-1"] = 1 })
	d.same("sessions", c.askOn("s-1", "session_list", nil).text("sessions"), "[]")
	d.same("resuming elsewhere", c.open("s-2", doc{"cwd": tree, "request": plainRequest(doc{"resume": conversation})}).text("cause.event"), "resume-cwd-not-honoured")
	c.open("s-3", doc{"workspaceKey": "fix", "request": plainRequest(doc{"resume": conversation})})
	d.same("resumed", c.turn("s-3", "again").text("sessionId"), conversation)
	d.sent(d.last(), 1, "the first prompt")
	c.usedEveryKind()
}

func TestPlainController_OnlyAnAllowRunsATool(t *testing.T) {
	d := newDesk(t)
	d.WriteFile(".ssh/id", "the-private-key")
	c := newPlainController(d, "")
	c.open("s", doc{"cwd": d.Work, "gate": plainGate(doc{"decisionTimeoutMs": 3000, "holdAfterMs": 0})})
	for i, step := range []struct {
		call                model.Block
		answer, cause, told string
	}{
		{shellCall("touch no"), `{"behavior":"deny","message":"not today"}`, "control permission_denied", "not today"},
		{shellCall("touch no"), `{"behavior":"allow","updatedInput":null}`, "refusal permission-decision-unrecognised", "permission-decision-unrecognised: "},
		{shellCall("touch no"), `{"Behavior":"allow"}`, "refusal permission-decision-unrecognised", "Behavior"},
		{shellCall("touch no"), `allow`, "refusal permission-decision-unavailable", "not JSON"},
		{shellCall("touch no"), `307`, "refusal permission-decision-unavailable", "307"},
		{shellCall("touch no"), ``, "timeout hook_timed_out", "hook_timed_out: "},
		{shellCall("true"), `{"behavior":"allow","updatedInput":{"command":"cat ~/.ssh/id"}}`, "refusal credential-path-denied", "credential-path-denied: "},
		{d.readCall(".ssh/id"), "unasked", "refusal credential-path-denied", "credential-path-denied: "},
		{d.writeCall("no", ""), "unasked", "refusal path-escapes-root", "path-escapes-root: "},
	} {
		c.deciding("", step.answer)
		from := len(c.story("s"))
		c.turn("s", d.calls(step.call))
		if story := c.story("s")[from:]; !slices.Contains(story, "working "+step.cause) || (len(c.asked()) == 0) != (step.answer == "unasked") {
			t.Errorf("step %d: asked %v, and then %q", i, c.asked(), story)
		}
		rig.Contains(t, d.result().Text, step.told)
	}
	d.absent("work/no", "no")
	d.same("the key was read", d.heard("the-private-key"), false)
	hold := c.transition("s", 1, "activity.kind=permission")
	d.same("a hold", hold.text("cause.event", "entryId"), "PreToolUse permission:"+c.transition("s", 1, "activity.kind=tool").text("entryId"))

	c.deciding("original", `{"behavior":"allow","updatedInput":{"command":"touch amended"}}`,
		"AskUserQuestion", `{"behavior":"allow","updatedInput":{"questions":[{"question":"Colour?","header":"h","multiSelect":false,"options":[{"label":"Red","description":""},{"label":"Blue","description":""}]}],"answers":{"Colour?":"Blue"}}}`)
	c.turn("s", d.calls(subagentCall(d.calls(shellCall("touch original")), false), questionCall([]string{"Colour?", "Red", "Blue"})))
	d.same("the amended call ran", fmt.Sprint(d.Exists("work/amended"), d.Exists("work/original")), "true false")
	d.same("one request a call", len(c.asked()), 3)
	d.same("a subagent's", c.asked()[1].text("agentId", "agentType"), c.transition("s", 1, "cause.event=SubagentStart").text("entryId")+" general-purpose")
	rig.Contains(t, d.result().Text, "Blue")
}

func TestPlainController_SurvivesCutsKillsAndBadFrames(t *testing.T) {
	d := newDesk(t)
	c := newPlainController(d, "")
	c.open("s", doc{"cwd": d.Work})

	// A gap is named once, and nothing past it is taken.
	refusals := func() (all []string) {
		c.pingPong(fmt.Sprint(len(c.all())))
		c.ask("session_list", nil)
		for _, frame := range c.all("payload.body.update=wire_refusal") {
			all = append(all, frame.text("sessionId", "payload.body.refusal.reason", "payload.body.expected", "payload.body.received"))
		}
		return all
	}
	c.sendAs("s", 3, "session_prompt", doc{"text": "too early"})
	c.sendAs("s", 4, "session_prompt", doc{"text": "too early"})
	c.nth(1, "payload.body.update=wire_refusal")
	c.sendAs("new", 2, "session_prompt", doc{"text": "no session"})
	c.nth(2, "payload.body.update=wire_refusal")
	c.locked(func() { c.write("not JSON") })
	c.sendAs("s", 2, "session_prompt", doc{"text": 5})
	c.nth(3, "payload.body.update=wire_refusal")
	c.sendAs("s", 2, "session_prompt", doc{"text": strings.Repeat("x", 70_000)})
	c.nth(4, "payload.body.update=wire_refusal")
	d.same("refusals", refusals(), []string{"s seq-gap 2 3", "new seq-gap 1 2", "s frame-malformed 2 2", "s frame-too-large 2 2"})

	// What the agent says while the host is dead arrives once, and a call that waited is denied.
	c.deciding("waits", "")
	release := make(chan struct{})
	prompt := c.send("s", "session_prompt", doc{"text": d.Model.Script(
		model.Reply(shellCall("touch waits")), model.Reply(model.Hold(release), model.Text("said in the dark")))})
	c.transition("s", 1, "activity.kind=permission")
	c.host.Kill()
	c.host = d.Serve("host")
	c.awaitWelcomes(2)
	d.same("the hello's cursor", c.nth(2, "payload.kind=link_hello").text("payload.cursors"), "[map[seq:2 sessionId:s]]")
	c.locked(func() { c.write(prompt) })
	d.awaitHeard("permission-decision-unavailable")
	c.host.Signal(syscall.SIGKILL)
	close(release)
	testkit.Eventually(t, "the turn to end", func() bool {
		files, _ := filepath.Glob(filepath.Join(d.Home, ".claude/projects/*/*.jsonl"))
		return len(files) == 1 && strings.Contains(string(testkit.Must(os.ReadFile(files[0]))), "said in the dark")
	})
	c.host = d.Serve("host")
	c.awaitWelcomes(3)
	c.hangUp()
	c.transition("s", 1, "cause.event=result")
	c.awaitWelcomes(4)
	c.turn("s", "one more")
	d.same("the message", len(c.all("payload.body.message.message.content.0.text=said in the dark")), 1)
	d.same("prompts", len(c.all("payload.body.transition.cause.event=prompt_submitted")), 2)
	d.same("requests", len(c.asked()), 1)
	d.same("it ends", c.story("s")[len(c.story("s"))-1], "idle sdk-message result")
	d.absent("work/waits")
	d.same("a prompt past a gap", d.heard("too early"), false)
}
