package e2e_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

// twoHomes returns a hub and a host with homes of their own. prepare runs before either starts.
func twoHomes(t *testing.T, prepare func(hub, host *rig.Machine)) (hub, host *rig.Machine) {
	hub, host = rig.Bare(t), rig.New(t)
	prepare(hub, host)
	hub.Hub()
	host.Serve("host", "--hub", "http://"+hub.Addr, "--code", rig.JSON[api.PairCode](hub, "pair").Code, "--name", "desk")
	hub.AwaitOnline(true)
	return hub, host
}

// flood is a turn that says "start", waits for flow, says much more, and ends in a call that needs a yes.
func flood(m *rig.Machine, flow <-chan struct{}, streamed chan<- struct{}) (prompt string, messages []string) {
	blocks, messages := []model.Block{model.Text("start"), model.Hold(flow)}, []string{"start"}
	for i := range 100 {
		text := fmt.Sprint("message ", i)
		if i == 50 {
			text = strings.Repeat("large ", 50_000) // a blob
		}
		blocks, messages = append(blocks, model.Text(text)), append(messages, text)
	}
	blocks = append(blocks, model.Tool("Bash", map[string]any{"command": "echo ran >> count"}), model.Call(sync.OnceFunc(func() { close(streamed) })))
	return m.Model.Script(model.Reply(blocks...), model.Reply(model.Text("the end"))), append(messages, "the end")
}

// drained approves the call of a flood, and checks that all of it came once and in order.
func drained(t *testing.T, hub, host *rig.Machine, id string, want []string) {
	t.Helper()
	ask := hub.AwaitAsk(id)
	if host.Exists("work/count") {
		t.Fatal("the command ran with no answer")
	}
	hub.Must("approve", ask.ID)
	hub.Wait(id, 0)
	var got []string
	for _, ev := range hub.Events(id, api.EventMessage) {
		if ev.Blob != nil {
			data, err := hub.Client().Download(t.Context(), ev.Blob.ID)
			testkit.Check(t, err)
			ev.Text = string(data)
		}
		got = append(got, ev.Text)
	}
	testkit.Same(t, "the messages", got, want)
	testkit.Same(t, "how often the command ran", host.ReadFile("work/count"), "ran\n")
	// A host hangs up once, to be sent again a start that it had no room for.
	if n := strings.Count(hub.ReadFile("daemon.log"), "a host connected"); n < 1 || n > 2 {
		t.Errorf("the host connected %d times", n)
	}
	hub.Must("audit", "verify")
}

func TestFullDisk_OfTheHub(t *testing.T) {
	var disk *rig.Disk
	hub, host := twoHomes(t, func(hub, host *rig.Machine) {
		disk = hub.SmallDisk()
		host.WriteFile(".reins/config.toml", "host.journal_mib = 64\n")
	})
	flow, streamed := make(chan struct{}), make(chan struct{})
	prompt, want := flood(host, flow, streamed)
	id := hub.Run("--cwd", host.Work, "haystack "+prompt)
	testkit.Eventually(t, "the first message", func() bool { return len(hub.Texts(id, api.EventMessage)) == 1 })
	rig.Contains(t, hub.Must("search", "haystack"), id)
	header := host.ReadFile(".reins/runs/" + hub.Session(id).Run + "/journal-0000000000000000")
	testkit.Same(t, "the journal's cap", binary.BigEndian.Uint64([]byte(header[8:])), 64<<20)

	disk.Fill()
	close(flow)
	<-streamed
	var told *api.Failure
	ctx, heard := context.WithTimeout(t.Context(), testkit.Patience)
	defer heard()
	for _, err := range hub.Client().Follow(ctx, id, api.FollowOptions{Reconnect: api.Reconnect{Trouble: func(f *api.Failure) { told = f; heard() }}}) {
		if ctx.Err() == nil {
			testkit.Check(t, err)
		}
	}
	if told == nil || told.Code != api.CodeDiskFull {
		t.Fatalf("a follower was told %+v", told)
	}
	_, err := hub.Client().Send(t.Context(), id, api.NewPrompt{Text: "refused"})
	if p, ok := errors.AsType[*api.Problem](err); !ok || p.Status != http.StatusInsufficientStorage || p.Code != api.CodeDiskFull {
		t.Errorf("a prompt got %v", err)
	}
	rig.Contains(t, hub.Expect(1, "run", "--detach", "--cwd", host.Work, "refused").Stderr, "is full", "Free some space")
	rig.Contains(t, hub.Must("ls"), id)
	rig.Contains(t, hub.Must("logs", id), "start")
	rig.Contains(t, hub.Must("search", "haystack"), id)

	disk.Free()
	drained(t, hub, host, id, want)
	testkit.Same(t, "the prompts", len(hub.Events(id, api.EventPrompt)), 1)
}

func TestFullDisk_OfTheHost(t *testing.T) {
	var disk *rig.Disk
	hub, host := twoHomes(t, func(_, host *rig.Machine) { disk = host.SmallDisk() })
	flow, streamed := make(chan struct{}), make(chan struct{})
	prompt, want := flood(host, flow, streamed)
	id := hub.Run("--cwd", host.Work, prompt)
	testkit.Eventually(t, "the first message", func() bool { return len(hub.Texts(id, api.EventMessage)) == 1 })

	disk.Fill()
	// The hub has not heard yet, as a rule. Such a session waits for room.
	early, refused := hub.Client().CreateSession(t.Context(), api.NewSession{Cwd: host.Work, Prompt: "early"})
	close(flow)
	<-streamed
	testkit.Eventually(t, "the notice", func() bool { return len(hub.Notices(id, api.CodeDiskFull)) == 1 })
	rig.Contains(t, hub.Must("hosts"), "disk full")
	rig.Contains(t, hub.Expect(1, "doctor").Stdout, "disk of desk", "Free 32 MiB")
	rig.Contains(t, hub.Expect(1, "run", "--detach", "--cwd", host.Work, "refused").Stderr, "on the host desk is full")
	hub.Must("policy", "set", hub.WriteFile("policy.toml", "[[rule]]\nname = \"no-shred\"\naction = \"deny\"\ntool = \"shell\"\ncommand = \"shred *\"\n"))
	hub.Must("send", id, "--attach", hub.WriteFile("note.txt", "attached"), "queued")

	disk.Free()
	drained(t, hub, host, id, append(want, "ok"))
	testkit.Eventually(t, "the host to recover", func() bool { return len(hub.Notices(id, "host_recovered")) == 1 })
	if refused == nil {
		hub.Wait(early.ID, 0)
	} else {
		rig.Contains(t, refused.Error(), "is full")
	}
	hub.Wait(hub.Run("--cwd", host.Work, "later"), 0)
}
