package e2e_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/rig"
)

var oneRepository = doc{"repositoryRoot": "/srv/repo", "workspaceRoot": "/srv/trees", "agentHome": "/home/dev/.claude"}

func TestPlainHost_FeedsTheGateAndTheInbox(t *testing.T) {
	d, ctx := desk{rig.Bare(t)}, t.Context()
	hub := d.Hub()
	h := newPlainHost(d.Machine, "old", oneRepository)
	d.same("the welcome", h.dial().text("payload.protocolVersion", "payload.capabilities", "payload.cursors"), "9 [bulk-post] []")
	d.Must("policy", "set", d.WriteFile("policy.toml", "[[rule]]\naction = \"deny\"\ntool = \"shell\"\ncommand = \"curl *\"\n[[rule]]\naction = \"allow\"\ntool = \"shell\"\ncommand = \"make test\"\n"))
	s := h.accept(d.Run("--cwd", "/srv/repo", "first"), "/srv/repo")
	d.same("the prompt", s.begin(), "first")
	if gate := s.opened.at("gate").(map[string]any); doc(gate).number("decisionTimeoutMs") < 86_400_000 || doc(gate).number("decisionTimeoutMs") >= 1<<31 ||
		doc(gate).number("decisionTimeoutMs") >= doc(gate).number("matcherTimeoutSeconds")*1000 {
		t.Errorf("the gate's timing is %v", gate)
	}
	bash := func(use, command string) func() doc { return s.call(ctx, use, "Bash", doc{"command": command}) }
	reply := func(ask api.Ask, answer api.Answer) { testkit.Must(d.Client().Answer(ctx, ask.ID, answer)) } // the CLI would wait for the host's word
	allow := `{"behavior":"allow"}`

	// Rules and the mode answer at once.
	d.same("a rule's yes", bash("t1", "make test")().String(), allow)
	d.same("a read inside", s.call(ctx, "t2", "Read", doc{"file_path": "/srv/repo/a.go"})().String(), allow)
	d.same("a rule's no", bash("t3", "curl example.com")().text("behavior"), "deny")
	rig.Contains(t, bash("t4", "cat ~/.ssh/id")().text("behavior", "message"), "deny ", "/home/dev/.ssh")
	rig.Contains(t, d.Must("audit"), "make test", "curl example.com")
	d.same("a check", testkit.Must(d.Client().Check(ctx, api.Check{Tool: "Bash", Input: "curl x"})).Action, api.ActionDeny)

	// The rest waits for a person, and is delivered only on the host's word.
	edit := doc{"file_path": "/srv/repo/a.go", "content": "package a"}
	answer := s.call(ctx, "t5", "Write", edit)
	ask := d.AwaitAsk(s.id)
	d.same("the card", fmt.Sprint(ask.Tool.Path, " ", d.Session(s.id).Status), "/srv/repo/a.go needs_you")
	reply(ask, api.Answer{Decision: api.Allow})
	d.same("a person's yes", answer().String(), allow)
	d.same("before the host's word", testkit.Must(d.Client().Ask(ctx, ask.ID)).State, api.AskAnswered)
	s.result("t5", "written")
	d.AwaitAskState(ask.ID, api.AskDelivered)
	d.same("the same id again", bash("t5", "rm -r .")().text("behavior"), "deny")

	answer = bash("t6", "npm publish")
	reply(d.AwaitAsk(s.id), api.Answer{Decision: api.Deny, Message: "not yet"})
	d.same("a person's no", answer().String(), `{"behavior":"deny","message":"not yet"}`)

	answer = s.call(ctx, "t7", "AskUserQuestion", doc{"questions": []doc{{"question": "Colour?", "options": []doc{{"label": "Red"}, {"label": "Blue"}}}}})
	reply(d.AwaitAsk(s.id), api.Answer{Answers: map[string][]string{"q1": {"Blue"}}})
	d.same("an answer", answer().text("behavior", "updatedInput.answers"), "allow map[Colour?:Blue]")

	d.Must("set", s.id, "--mode", "acceptEdits")
	d.same("the change", h.nth(1, "payload.kind=session_configure").text("payload.permissionMode", "payload.model"), "acceptEdits <nil>")
	d.same("an edit in that mode", s.call(ctx, "t8", "Write", edit)().String(), allow)

	// A request that goes takes its ask with it.
	brief, abort := context.WithCancel(ctx)
	s.call(brief, "t9", "Bash", doc{"command": "sleep 1"})
	ask = d.AwaitAsk(s.id)
	abort()
	d.AwaitAskState(ask.ID, api.AskWithdrawn)

	// An answer that is given after a hub was killed reaches nobody, and says so.
	answer = bash("t10", "sleep 2")
	ask = d.AwaitAsk(s.id)
	hub.Kill()
	d.same("no decision", answer().at("behavior"), nil)
	d.Hub()
	reply(ask, api.Answer{Decision: api.Allow})
	h.dial()
	s.result("t10", "denied")
	rig.Contains(t, d.AwaitAskState(ask.ID, api.AskWithdrawn).Outcome, "did not reach the agent")

	unattended := h.accept(d.Run("--cwd", "/srv/repo", "--ask-timeout", "0", "alone"), "/srv/repo")
	unattended.begin()
	rig.Contains(t, unattended.call(ctx, "t1", "Bash", doc{"command": "sleep 3"})().text("behavior", "message"), "deny Nobody was there")
}

func TestPlainHost_UsesEveryKind(t *testing.T) {
	d, ctx := desk{rig.Bare(t)}, t.Context()
	hub := d.Hub()
	h := newPlainHost(d.Machine, "old", oneRepository)
	h.services = plainServices(h)
	h.dial()
	h.pingPong("hello")
	host := rig.JSON[[]api.Host](d.Machine, "hosts")[0]
	d.same("the host", fmt.Sprint(host.Name, host.Online, host.Plain, host.Agents), "oldtrue true [claude]")

	// Prompts go one a turn, and the session is not done until the last has been answered.
	s := h.accept(d.Run("--cwd", "/srv/repo", "--worktree", "fix", "--model", "haiku", "--append-system-prompt", "RULE", "first"), "/srv/trees/fix")
	d.same("the opening", s.opened.text("cwd", "workspaceKey", "request.model", "request.systemPrompt.append", "request.resume"), "<nil> fix haiku RULE <nil>")
	s.begin()
	d.same("after init", d.Session(s.id).Status, api.StatusWorking)
	d.Must("send", s.id, "second")
	d.Must("send", s.id, "third")
	h.send(s.key, "session_delta", agentMessage(doc{"type": "stream_event", "event": doc{"type": "message_start", "message": doc{"id": "m"}}}))
	s.say(saying("one"))
	s.stored()
	d.same("prompts while it works", len(h.all("payload.kind=session_prompt")), 1)
	s.finish()
	d.same("the next", s.begin(), "second")
	d.Must("cancel", s.id)
	h.nth(1, "payload.kind=session_cancel")
	s.move("interrupted", "control interrupt_requested", nil)
	s.move("working", "hook PostToolUseFailure", "t1")
	s.say(doc{"type": "result", "subtype": "error_during_execution", "is_error": true})
	s.move("errored", "sdk-message result", nil)
	d.same("the last", s.begin(), "third")
	s.say(saying("two"))
	s.finish()
	d.Wait(s.id, 0)
	d.same("messages", d.Texts(s.id, api.EventMessage), []string{"one", "two"})
	d.same("a cancel is no failure", d.Notices(s.id, "turn_failed"), []string(nil))
	d.same("prompts", d.promptStates(s.id), []api.PromptState{api.PromptDelivered, api.PromptDelivered, api.PromptDelivered})
	got := d.Session(s.id)
	d.same("the session", fmt.Sprint(got.Cwd, " ", got.Branch, " ", got.ActiveModel, " ", got.Usage.InputTokens), "/srv/trees/fix main a-model 14")
	d.Must("set", s.id, "--model", "opus")
	h.nth(1, "payload.kind=session_configure", "payload.model=opus")

	for _, args := range [][]string{
		{"stop", s.id}, {"diff", s.id}, {"models"}, {"send", s.id, strings.Repeat("x", 70_000)}, {"send", s.id, "--attach", d.WriteFile("a.txt", "a"), "see"},
	} {
		rig.Contains(t, d.Expect(1, args...).Stderr, "knows only protocol 9")
	}

	// A host that has restarted no longer lists the session. What it replays is kept, and the next prompt resumes in the same place.
	h.send("", "link_bye", doc{"cause": "restart"})
	d.AwaitOnline(false)
	h.locked(func() { delete(h.heard, s.key) })
	d.same("the welcome's cursor", h.dial().text("payload.cursors.0.sessionId"), s.key)
	d.AwaitStatus(s.id, api.StatusStopped)
	d.same("why", len(d.Notices(s.id, "host_lost_run")), 1)
	d.Must("send", s.id, "again")
	s = h.accept(s.id, s.cwd)
	d.same("resumed", s.opened.text("cwd", "workspaceKey", "request.resume", "request.model"), "<nil> fix agent-1 opus")
	s.move("ended", "refusal workspace-provision-failed", nil)
	d.failed(s.id, "workspace_provision_failed")

	// The host's services.
	trees := rig.JSON[[]api.Worktree](d.Machine, "worktrees")
	d.same("worktrees of two pages", fmt.Sprint(len(trees), trees[1].Key, *trees[1].Ahead), "2tree-11")
	release := func(force bool, paths ...string) (outcomes []string) {
		for _, r := range testkit.Must(d.Client().ReleaseWorktrees(ctx, api.ReleaseWorktrees{Paths: paths, Force: force})) {
			outcomes = append(outcomes, fmt.Sprint(r.Removed, " ", r.Failure != nil))
		}
		return outcomes
	}
	d.same("without force", release(false, trees[0].Path), []string{"false true"})
	d.same("nothing was asked", len(h.all("payload.kind=workspace_release")), 0)
	d.same("one", release(true, trees[0].Path), []string{"true false"})
	d.same("two", release(true, trees[0].Path, trees[1].Path), []string{"true false", "false true"})
	inRepository := h.accept(d.Run("--cwd", "/srv/repo", "look"), "/srv/repo")
	route := "GET /api/v1/sessions/" + inRepository.id
	d.same("a folder", fetch[doc](d.Machine, d.Login().Token, route+"/folder", "", 200).text("items.0.name"), "a.go")
	d.same("a file", fetch[doc](d.Machine, d.Login().Token, route+"/file?path=a.go", "", 200).text("text"), "a.go holds this")
	d.same("an escape", fetch[api.Problem](d.Machine, d.Login().Token, route+"/file?path=../x", "", 422).Code, api.CodePathEscape)
	settings := fetch[api.HostSettings](d.Machine, d.Login().Token, "POST /api/v1/hosts/old/configure", `{"set":{"branch_scheme":"x/{key}"}}`, 200)
	d.same("a setting", settings.BranchScheme, "x/{key}")

	rig.Contains(t, d.Must("transcripts"), "/srv/repo")
	imported := rig.JSON[api.Session](d.Machine, "import", "past")
	d.same("an import", d.Texts(imported.ID, api.EventMessage), []string{"from long ago"})
	rig.Contains(t, d.Expect(1, "import", "unsent").Stderr, "the disk failed")
	rig.Contains(t, d.Expect(1, "import", "unread").Stderr, "the disk failed")

	hub.Signal(syscall.SIGTERM)
	h.nth(1, "payload.kind=link_bye")
	h.usedEveryKind()
}

// plainServices answers for a host with two worktrees, one file and three transcripts, of which two cannot be had.
func plainServices(h *plainHost) func(string, doc) (string, doc) {
	const transcript = `{"type":"user","uuid":"u1","cwd":"/srv/repo","sessionId":"past","message":{"role":"user","content":"hello"}}
{"type":"assistant","uuid":"u2","parentUuid":"u1","sessionId":"past","message":{"id":"m","content":[{"type":"text","text":"from long ago"}]}}
`
	failed := doc{"reason": "transcript-read-failed", "detail": "the disk failed"}
	released := func(removed bool, refusal any) doc {
		return doc{"workspaceKey": nil, "path": nil, "directoryRemoved": removed, "branchDeleted": removed, "refusal": refusal}
	}
	return func(kind string, request doc) (string, doc) {
		var answer doc
		switch kind {
		case "workspace_list":
			i := request.number("fromIndex")
			answer = doc{"totalCount": 2, "nextIndex": map[int]any{0: 1}[i], "defaultBranch": "main", "entries": []doc{nulls(doc{
				"key": fmt.Sprint("tree-", i), "path": fmt.Sprint("/srv/trees/tree-", i), "detached": false, "locked": false, "prunable": false, "aheadCount": i,
			}, "branch", "head", "merged", "lastCommitAt")}}
		case "workspace_release":
			answer = released(true, nil)
		case "workspace_release_bulk":
			answer = doc{"results": []doc{released(true, nil), released(false, doc{"reason": "workspace-release-failed", "detail": "in use"})}}
		case "repository_list":
			answer = doc{"truncated": false, "entries": []doc{{"name": "a.go", "directory": false, "sizeBytes": 1, "mtimeMs": 1}}}
		case "repository_read":
			answer = doc{"text": request.text("path") + " holds this", "sizeBytes": 15, "truncated": false}
		case "host_configure":
			config := nulls(h.config)
			if request.text("entries.0.key") == "PERISCOPE_BRANCH_SCHEME" {
				config["branchScheme"] = request.at("entries.0.value")
			}
			answer = doc{"configuration": config, "overriddenByEnvironment": []string{}, "pendingRestart": []string{}}
		case "transcript_list":
			var entries []doc
			for _, id := range []string{"past", "unsent", "unread"} {
				entries = append(entries, doc{"projectSlug": "-srv-repo", "sessionId": id, "sizeBytes": len(transcript), "mtimeMs": 1, "cwd": "/srv/repo"})
			}
			answer = doc{"entries": entries, "totalCount": 3}
		case "transcript_tail":
			if request["sessionId"] == "unread" {
				return "transcript_failed", doc{"refusal": failed}
			}
			answer = doc{"found": request.number("fromOffset") == 0, "absent": false, "newOffset": len(transcript), "sizeBytes": len(transcript), "mtimeMs": 1}
		case "bulk_request":
			if strings.HasSuffix(request.text("what"), "/unsent") {
				return "bulk_failed", doc{"refusal": doc{"reason": "bulk-delivery-failed", "detail": "the disk failed"}}
			}
			body := transcript[request.number("fromOffset"):]
			status, _ := h.post(h.t.Context(), request.text("postUrl"), body, "X-Delivery-Id", request.text("deliveryId"), "Content-Type", "application/octet-stream")
			if status/100 != 2 || !strings.HasPrefix(request.text("postUrl"), "http://"+h.m.Addr+"/") {
				h.t.Errorf("the delivery to %s got %d", request["postUrl"], status)
			}
			return "bulk_delivered", doc{"byteCount": len(body), "sizeBytes": len(transcript), "mtimeMs": 1}
		}
		return kind + "_result", answer
	}
}

func TestPlainHost_BrokenPeersHarmNoOther(t *testing.T) {
	d, ctx := desk{rig.Bare(t)}, t.Context()
	d.Hub()
	good, bad := newPlainHost(d.Machine, "good", nil), newPlainHost(d.Machine, "bad", nil)
	good.dial()
	bad.dial()
	theirs := good.accept(d.Run("--host", "good", "--cwd", "/srv/a", "first"), "/srv/a")
	own := bad.accept(d.Run("--host", "bad", "--cwd", "/srv/b", "first"), "/srv/b")
	theirs.begin()
	own.begin()

	// A repeat is passed over, and so is a frame ahead of its replay.
	once := own.say(saying("once"))
	bad.locked(func() { bad.write(once) })
	var next int
	bad.locked(func() { next = bad.sent[own.key] + 1 })
	bad.sendAs(own.key, next+1, "session_update", agentMessage(saying("ahead")))
	own.say(saying("replayed"))
	own.say(saying("ahead"))
	own.say(doc{"type": "control_request", "request_id": "x", "request": doc{"subtype": "can_use_tool", "tool_name": "Bash"}})
	bad.send(own.key, "session_update", doc{"body": doc{"update": "of a later version"}})
	bad.send("forgotten", "session_update", agentMessage(saying("of no session")))
	own.stored()
	d.same("messages", d.Texts(own.id, api.EventMessage), []string{"once", "replayed", "ahead"})
	d.same("asks", d.Session(own.id).OpenAsks, 0)

	for want, misbehave := range map[string]func(){
		"seq gap":         func() { bad.sendAs(own.key, 1000, "session_update", agentMessage(saying("lost"))) },
		"session-unknown": func() { bad.sendAs(theirs.key, 6, "session_update", agentMessage(saying("forged"))) },
		"frame-not-json":  func() { bad.locked(func() { bad.write("{") }) },
		"frame-too-large": func() { bad.sendAs(own.key, 1000, "session_update", agentMessage(saying(strings.Repeat("x", 70_000)))) },
		"frame-malformed": func() {
			bad.locked(func() { bad.write(`{"frame":"control","at":"x","payload":{"kind":"reins_describe"}}`) })
		},
		"the host has 10..12": func() { bad.hangUp(); bad.greet(doc{"protocolRange": doc{"min": 10, "max": 12}}) },
		"credential belongs":  func() { bad.hangUp(); bad.greet(doc{"hostId": good.pairing["hostId"]}) },
	} {
		misbehave()
		rig.Contains(t, bad.awaitClose(), "StatusProtocolError", want)
		bad.dial()
	}
	bad.pingPong("registered")
	_, status := bad.upgrade()
	d.same("a second process with the credential", status, http.StatusConflict)
	forged := &plainSession{h: bad, key: theirs.key, cwd: "/srv/a"}
	rig.Contains(t, forged.call(ctx, "t1", "Bash", doc{"command": "true"})().text("status", "body"), "404", "session-unknown")

	// A command that the host missed is sent again; a session that it has lost is never started again.
	own.finish()
	d.Must("send", own.id, "second")
	bad.nth(2, "payload.kind=session_prompt")
	gap := func(expected int) {
		bad.send(own.key, "session_update", doc{"body": doc{"update": "wire_refusal", "refusal": doc{"reason": "seq-gap", "detail": ""}, "expected": expected, "received": 9}})
	}
	bad.locked(func() { bad.heard[own.key] = 2 })
	gap(3)
	d.same("the resend", bad.nth(3, "payload.kind=session_prompt").text("seq", "payload.text"), "3 second")
	gap(1)
	d.failed(own.id, "host_lost_run")

	theirs.say(saying("unharmed"))
	theirs.finish()
	d.Wait(theirs.id, 0)
	d.same("the other host's log", d.Texts(theirs.id, api.EventMessage), []string{"unharmed"})
	d.same("the other host's welcomes", len(good.all("payload.kind=link_welcome")), 1)
}
