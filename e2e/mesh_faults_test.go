package e2e_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/rig"
)

// The stand-in says back each block that it gets, so its messages are the agents' side of the story.
func TestMesh_RoleWorkUnderFaults(t *testing.T) {
	testkit.FullOnly(t)
	const total, batch = 1000, 25
	d, ctx := desk{rig.Bare(t)}, t.Context()
	hub := d.Hub()
	machines := []*rig.Machine{rig.WithStandIn(t), rig.WithStandIn(t)}
	hosts := []*rig.Daemon{d.paste(machines[0], "h0"), d.paste(machines[1], "h1")}
	var holders []string
	for i := range 5 {
		holders = append(holders, d.member(fmt.Sprint("w", i), "--role", "worker", "--host", fmt.Sprint("h", i%2), "--cwd", machines[i%2].Work))
	}
	client, random, faults := d.Client(), rand.New(rand.NewPCG(8, 8)), 0
	revive := func() {
		for _, id := range holders {
			if d.Session(id).State == api.StateEnded {
				testkit.Must(client.Resume(ctx, id))
			}
		}
	}
	// One holder is frozen, so that it is sure to die with a lease.
	rig.SignalRun(d.Session(holders[0]).Run, syscall.SIGSTOP)
	for ; faults < total/batch; faults++ {
		var sent sync.WaitGroup
		for n := range batch {
			sent.Go(func() {
				if _, err := client.Tell(ctx, api.NewMessage{To: "@worker", Text: fmt.Sprint("job-", faults*batch+n, ".")}); err != nil {
					t.Error(err)
				}
			})
		}
		sent.Wait()
		switch i := random.IntN(5); faults % 3 {
		case 0:
			rig.SignalRun(d.Session(holders[min(i, faults)]).Run, syscall.SIGKILL)
		case 1:
			hub.Kill()
			hub = d.Hub()
		default:
			hosts[i%2].Kill()
			hosts[i%2] = machines[i%2].Serve("host")
		}
		// The next fault comes a little further into the work.
		testkit.Eventually(t, "the work to go on", func() bool {
			revive()
			latest := testkit.Must(client.Messages(ctx, api.MessageQuery{Limit: batch}))
			return slices.ContainsFunc(latest, func(m api.Message) bool { return m.Deliveries[0].State == api.MailDelivered })
		})
	}
	var messages []api.Message
	testkit.Eventually(t, "every message to be settled", func() bool {
		revive()
		messages = testkit.Must(client.Messages(ctx, api.MessageQuery{}))
		return !slices.ContainsFunc(messages, func(m api.Message) bool { return m.Deliveries[0].State != api.MailDelivered })
	})

	// What each agent got.
	type sighting struct {
		holder string
		repeat bool
		acked  bool
	}
	entry := regexp.MustCompile(`id (\w+)(; possible repeat[^\]]*)?\]\n  job-`)
	seen, acks := map[string][]sighting{}, map[string]int{}
	for _, id := range holders {
		testkit.Eventually(t, "a holder to rest", func() bool { revive(); return d.Session(id).Status == api.StatusDone })
		acked := map[string]bool{}
		for _, ev := range d.Events(id, api.EventPeer, api.EventMessage) {
			if ev.Kind == api.EventPeer {
				acks[ev.Message.ID]++
				acked[ev.Message.ID] = true
			}
			for _, m := range entry.FindAllStringSubmatch(ev.Text, -1) {
				seen[m[1]] = append(seen[m[1]], sighting{id, m[2] != "", acked[m[1]]})
			}
		}
		if len(acked) == 0 {
			t.Errorf("%s had no work", id)
		}
	}
	repeats, unsaid := 0, 0
	for _, m := range messages {
		delivery, sightings := m.Deliveries[0], seen[m.ID]
		repeats += delivery.Attempts - 1
		// An agent takes a block, which is its receipt, before it says it back. So a second sighting would be a second lease, or one after the ack.
		if acks[m.ID] != 1 || len(sightings) > 1 || len(sightings) == 1 && sightings[0] != (sighting{delivery.Session, delivery.Attempts > 1, true}) {
			t.Errorf("%s was acknowledged %d times as %+v, and seen as %+v", strings.TrimSpace(m.Text), acks[m.ID], delivery, sightings)
		} else if len(sightings) == 0 { // killed between the two
			unsaid++
		}
	}
	t.Logf("%d faults, %d redeliveries, %d taken and not said back", faults, repeats, unsaid)
	d.same("messages", len(messages), total)
	if repeats == 0 || unsaid > faults {
		t.Errorf("%d redeliveries, and %d that no agent said back, in %d faults", repeats, unsaid, faults)
	}
}
