package e2e_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

func TestClaude_ResumeAndFork(t *testing.T) {
	d := upDesk(t)
	id := d.finished("PROMPT-1")
	before := d.Session(id)
	_, err := d.Client().Stop(t.Context(), id)
	testkit.Check(t, err)
	_, err = d.Client().Send(t.Context(), id, api.NewPrompt{Text: "PROMPT-2"})
	testkit.Check(t, err)
	d.Wait(id, 0)
	d.sent(d.last(), 1, "PROMPT-1", "PROMPT-2")
	if now := d.Session(id); now.Run == before.Run || now.AgentSession != before.AgentSession {
		t.Errorf("want a new run of the same conversation:\n%+v\n%+v", before, now)
	}

	child := d.Must("fork", id, "IN-CHILD")
	d.Wait(child, 0)
	d.sent(d.last(), 1, "PROMPT-1", "PROMPT-2", "IN-CHILD")
	d.stopped(child)
	waiting := d.Must("fork", id)
	d.Wait(waiting, 0)

	// A fork that waits does not hold its parent's conversation, nor see what is added to it.
	d.stopped(id)
	d.Must("resume", id)
	d.Wait(id, 0)
	d.same("requests", len(d.Model.Requests()), 3)
	d.sent(d.turn(id, "IN-PARENT"), 0, "IN-CHILD")
	d.sent(d.turn(waiting, "IN-WAITING"), 0, "IN-CHILD", "IN-PARENT")
	d.sent(d.last(), 1, "PROMPT-1", "PROMPT-2")
	d.sent(d.turn(child, "resumed"), 1, "PROMPT-1", "IN-CHILD")
	d.sent(d.last(), 0, "IN-PARENT", "IN-WAITING")
	d.same("the parent's conversation", d.Session(id).AgentSession, before.AgentSession)
	d.same("the fork's tokens", d.Session(waiting).Usage.InputTokens, int64(model.InputTokens))
}

func TestClaude_SlashCommands(t *testing.T) {
	d := upDesk(t)
	id := d.finished("FORGOTTEN")
	d.turn(id, "/clear")
	d.same("notices of the reset", len(d.Notices(id, "conversation_reset")), 1)
	d.stopped(id)
	d.sent(d.turn(id, "KEPT"), 0, "FORGOTTEN")
	d.stopped(id)
	d.sent(d.turn(id, "resumed"), 1, "KEPT")
	d.sent(d.last(), 0, "FORGOTTEN")

	d.turn(id, "/compact")
	d.same("notices of the compaction", len(d.Notices(id, "compacted")), 1)
	d.turn(id, "/model sonnet")
	d.same("model", d.turn(id, "next").Model, modelID("sonnet"))
	d.allKnown(id)
}

func TestClaude_ConversationHeldOrGone(t *testing.T) {
	d := upDesk(t)
	id := d.finished("PROMPT-1")
	d.stopped(id)
	conversation := d.Session(id).AgentSession

	pid, kill := d.holdElsewhere(conversation)
	d.Must("send", id, "REFUSED")
	rig.Contains(t, d.failed(id, "conversation_in_use"), "pid "+pid)
	kill()
	d.sent(d.turn(id, "PROMPT-2"), 1, "PROMPT-1", "PROMPT-2")
	d.same("the refused prompt was sent", d.heard("REFUSED"), false)

	d.stopped(id)
	transcripts, _ := filepath.Glob(filepath.Join(d.Home, ".claude/projects/*", conversation+".jsonl"))
	d.same("transcripts", len(transcripts), 1)
	testkit.Check(t, os.Remove(transcripts[0]))
	d.Must("send", id, "LOST")
	rig.Contains(t, d.failed(id, "conversation_missing"), "new conversation")
	d.sent(d.turn(id, "ANEW"), 0, "PROMPT-1", "LOST")
	d.same("prompts", d.promptStates(id), []api.PromptState{api.PromptDelivered, api.PromptFailed, api.PromptDelivered, api.PromptFailed, api.PromptDelivered})
}
