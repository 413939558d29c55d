package ledger_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/testkit"
	wire "github.com/reins/reins/wire/link"
)

// holder returns the world of an idle holder of a role, on a host of its own.
func (w *world) holder(name string) *world {
	h := &world{Ledger: w.Ledger, peer: w.join()}
	_, _, err := w.Receive(h.peer, []wire.Frame{{Payload: &link.Describe{}}})
	testkit.Must(0, err)
	place := func() (ledger.Placement, error) { return ledger.Placement{Host: h.peer.Host}, nil }
	h.session = testkit.Must(w.Create(owner, api.NewSession{Mesh: &api.Join{Name: name, Role: "worker"}}, place))
	h.report(moveTo(api.StateReady))
	return h
}

func (w *world) mail() (words []string) {
	for _, command := range w.commands() {
		if mail, ok := command.(*link.Mail); ok {
			for _, l := range mail.Letters {
				words = append(words, fmt.Sprint(l.Text, ", repeat ", l.Repeat))
			}
			for range mail.Withdrawn {
				words = append(words, "withdrawn")
			}
		}
	}
	return words
}

func TestMoveStrandedWork(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	far := w.holder("far")
	testkit.Must(w.Tell(owner, api.NewMessage{To: "@worker", Text: "work"}))
	ref := far.commands()[1].(*link.Mail).Letters[0].Ref
	testkit.Must(0, w.Disconnect(far.peer))
	due := time.Now().Add(ledger.StrandedTime + time.Second)

	testkit.Must(0, w.MoveStrandedWork(due))
	testkit.Same(t, "with nobody else to take it", far.mail(), []string{"work, repeat false"})
	near := w.holder("near")
	testkit.Must(0, w.MoveStrandedWork(time.Now().Add(-time.Second)))
	testkit.Same(t, "before its time", near.mail(), nil)
	testkit.Must(0, w.MoveStrandedWork(due))
	testkit.Same(t, "what each is sent", [][]string{far.mail(), near.mail()}, [][]string{{"withdrawn"}, {"work, repeat true"}})

	// The first holder had read it after all, so its log says so.
	peer, _, err := w.Connect(far.peer.Host, "g1", []wire.Cursor{{SessionID: far.now().Run, Seq: 2}})
	far.peer = testkit.Must(peer, err)
	far.report(agent.Report{Mailed: &agent.Mailed{Refs: []int64{ref}}})
	testkit.Same(t, "its log", far.log(api.EventPeer), []string{"work"})
}
