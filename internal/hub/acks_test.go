package hub

import (
	"sync"
	"sync/atomic"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/store"
	"github.com/reins/reins/internal/testkit"
)

func TestAcks_ABusyHubStillAcknowledgesALoneFrame(t *testing.T) {
	s := newStage(t, api.Terminal{})
	var (
		writers sync.WaitGroup
		over    atomic.Bool
	)
	defer writers.Wait()
	defer over.Store(true)
	for range 16 {
		writers.Go(func() {
			for !over.Load() {
				testkit.Must(0, s.store.WriteSmall(func(*store.Tx) error { return nil }))
			}
		})
	}
	before := testkit.Must(s.store.Session(s.session)).LastSeq
	for n := range int64(4) {
		s.report(agent.Report{Event: &api.Event{Kind: api.EventMessage, Text: "alone"}})
		testkit.Same(t, "events stored at the acknowledgement", testkit.Must(s.store.Session(s.session)).LastSeq, before+n+1)
	}
}
