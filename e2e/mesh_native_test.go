package e2e_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/mesh"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

// hostCheckpoint returns what the host has stored of its one run.
func hostCheckpoint(m *rig.Machine) (state string) {
	db := testkit.Must(sql.Open("sqlite", "file:"+filepath.Join(m.Home, ".reins", "host.db")+"?mode=ro"))
	defer db.Close()
	_ = db.QueryRow(`SELECT checkpoint FROM runs`).Scan(&state) // the caller tries again
	return state
}

func TestMesh_InANativeTerminal(t *testing.T) {
	d := nativeDesk(t)
	d.WriteFile("work/secret.txt", "the-contents")
	d.Up()
	s := d.sit("--name", "desk")
	rig.Contains(t, d.Reins("claude", "--name", "desk").Stderr, "choose another name")

	s.Type("my draft")
	s.Await("my draft")
	m := d.tell("desk", "wake up, and see @secret.txt")
	d.awaitFate(m, "desk delivered 1")
	s.rest()
	d.same("woken, and no file read", fmt.Sprint(d.heard("wake up, and see"), d.heard("the-contents"), d.heard("my draft")), "true false false")
	d.same("prompts", d.Texts(s.id, api.EventPrompt), []string(nil))
	s.Await("my draft")
	s.Keys("C-u")
	s.typed(d.calls(meshCall("attention", "mode", "dnd"), meshCall("send", "to", "#general", "text", "from the terminal")))
	d.same("who sent it", rig.JSON[[]api.Message](d.Machine, "messages")[0].From.Session, s.id)

	// A relay that is killed before its receipt: its stdout is a full pipe, so it has the reply and cannot print it.
	relay := func() *exec.Cmd {
		read, write, err := os.Pipe()
		testkit.Check(t, err)
		t.Cleanup(func() { _, _ = read.Close(), write.Close() })
		testkit.Eventually(t, "the pipe to be full", func() bool {
			testkit.Check(t, write.SetWriteDeadline(time.Now().Add(50*time.Millisecond)))
			n, _ := write.Write(make([]byte, 1<<20)) // all that fits, or nothing if the deadline came first
			return n > 0
		})
		cmd := d.Command("reins", "hook", "--started", fmt.Sprint(s.Process.PID))
		cmd.Stdin, cmd.Stdout = strings.NewReader(`{"hook_event_name":"PostToolUse"}`), write
		testkit.Check(t, cmd.Start())
		return cmd
	}
	// carriers waits until the host has tied that many messages to as many hooks.
	carriers := func(leased, n int) {
		testkit.Eventually(t, "the host's mail", func() bool {
			state := hostCheckpoint(d.Machine)
			return strings.Count(state, `"ref":`) == leased && strings.Count(state, `"carrier":`) == n
		})
	}
	first := d.tell("#general", "the first batch")
	carriers(1, 0)
	stuck := relay()
	carriers(1, 1)
	second := d.tell("#general", "the second batch")
	carriers(2, 1)
	s.typed("an overlapping hook")
	d.same("each has its own batch", fmt.Sprint(d.fate(first), "; ", d.fate(second), "; ", d.heard("the first batch")), "desk leased 1; desk delivered 1; false")
	testkit.Check(t, stuck.Process.Kill())
	_ = stuck.Wait()
	d.awaitFate(first, "desk leased 2")
	carriers(1, 0)
	s.typed("the next turn")
	d.sent(d.last(), 1, `possible repeat: check whether it is done already]\n  the first batch`)
	d.awaitFate(first, "desk delivered 2")

	doomed := d.tell("#general", "never received")
	for attempt := range api.MaxDeliveries {
		d.awaitFate(doomed, fmt.Sprint("desk leased ", attempt+1))
		carriers(1, 0)
		stuck = relay()
		carriers(1, 1)
		testkit.Check(t, stuck.Process.Kill())
		_ = stuck.Wait()
	}
	d.awaitFate(doomed, "desk dead 5")
	d.same("the owner is told", len(d.Notices(s.id, "dead_letter")), 1)
}

func TestMesh_KeysWakeATerminalWithoutItsInbox(t *testing.T) {
	d := nativeDesk(t)
	d.Up()
	s := d.sit("--name", "desk")
	s.typed("hello")
	var state struct {
		Terminal struct{ Inbox struct{ Socket string } }
	}
	testkit.Check(t, json.Unmarshal([]byte(hostCheckpoint(d.Machine)), &state))
	testkit.Check(t, os.Remove(state.Terminal.Inbox.Socket))

	s.Type("put aside")
	s.Await("put aside")
	d.awaitFate(d.tell("desk", "by the keys"), "desk delivered 1")
	s.rest()
	d.sent(d.last(), 1, "by the keys", mesh.Hint)
	s.Await("❯\u00a0put aside")

	// Claude can put only one draft aside, so the keys wait behind a second. Its turn then makes them needless.
	s.Keys("C-s")
	s.Await("stashed")
	dropped := make(chan struct{})
	draft := "my draft " + d.Model.Script(model.Reply(model.Hold(dropped), model.Text("ok")))
	s.Type(draft)
	s.Await(draft)
	m := d.tell("desk", "behind a draft")
	testkit.Eventually(t, "the hint to wait", func() bool { return len(d.Notices(s.id, "prompt_waits")) == 1 })
	s.Keys("Enter")
	d.awaitFate(m, "desk delivered 1")
	// A try that is under way would find the composer free again if the turn were over at once.
	testkit.Eventually(t, "the hint to be dropped", func() bool {
		state := hostCheckpoint(d.Machine)
		return state != "" && !strings.Contains(state, `"typing"`)
	})
	close(dropped)
	s.rest()
	d.sent(d.turn(s.id, "the last"), 1, "behind a draft", mesh.Hint)
	d.same("prompts", d.Texts(s.id, api.EventPrompt), []string{"hello", draft, "the last"})
}

func TestMesh_InCodexsOwnTerminal(t *testing.T) {
	d := nativeCodexDesk(t)
	d.Up()
	s := d.sitAtCodex("--name", "desk", "--role=reviewer", "--space", "shop")
	rig.Contains(t, d.Reins("codex", "--name", "desk", "--space", "shop").Stderr, "choose another name")

	s.Type("my draft")
	s.Await("my draft")
	reply := d.calls(namedCall("mcp__reins.send", "to", "#general", "text", "from the terminal"), model.Text("I have replied"))
	m := d.tell("--space", "shop", "@reviewer", "wake up "+reply)
	d.awaitFate(m, "desk delivered 1")
	s.Await("I have replied")
	s.rest()
	d.sent(d.last(), 1, "[from the person owner to @reviewer;", "Sent as ")
	d.same("who sent it", rig.JSON[[]api.Message](d.Machine, "messages", "--space", "shop")[0].From, api.Sender{Name: "desk", Role: "reviewer", Session: s.id})
	d.same("prompts", d.Texts(s.id, api.EventPrompt), []string(nil))
	d.same("the draft was sent", d.heard("my draft"), false)
	s.Await("my draft")

	// The tools are there in a turn from the desk too, and no dialog of theirs stays up.
	s.Keys("C-u")
	s.typed(d.calls(namedCall("mcp__reins.status", "activity", "at the desk"), model.Text("it is set")))
	s.Await("it is set")
	rig.Contains(t, d.Must("roster"), "at the desk")
	s.typed("one more")
}
