package hub

import (
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/testkit"
)

// newBusyStage has a store whose line of writes is hardly ever empty.
func newBusyStage(t *testing.T) *stage {
	s := newStage(t, api.Terminal{})
	var (
		writers sync.WaitGroup
		over    atomic.Bool
	)
	t.Cleanup(func() { over.Store(true); writers.Wait() })
	for range 16 {
		writers.Go(func() {
			for !over.Load() {
				testkit.Must(0, s.store.WriteSmall(func(*store.Tx) error { return nil }))
			}
		})
	}
	return s
}

// acknowledgesEach sends some messages, each once the one before is acknowledged.
func acknowledgesEach(s *stage, text string) {
	before := testkit.Must(s.store.Session(s.session)).LastSeq
	for n := range int64(4) {
		s.report(agent.Report{Event: &api.Event{Kind: api.EventMessage, Text: text}})
		testkit.Same(s.t, "events stored at the acknowledgement", testkit.Must(s.store.Session(s.session)).LastSeq, before+n+1)
	}
}

func TestAcks_ABusyHubStillAcknowledgesALoneFrame(t *testing.T) {
	acknowledgesEach(newBusyStage(t), "alone")
}

func TestAcks_ALaneWithAFullWindowIsNotKeptWaiting(t *testing.T) {
	usual := ackDelay
	t.Cleanup(func() { ackDelay = usual })
	ackDelay = time.Hour
	acknowledgesEach(newBusyStage(t), strings.Repeat("x", link.Window))
}
