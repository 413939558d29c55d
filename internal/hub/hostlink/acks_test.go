package hostlink

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/testkit"
	wire "github.com/reins/reins/wire/link"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestAcks_OnlyABusyHubSavesThemUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			sent []wire.Cursor
			seq  int64
			busy bool
		)
		a := acks{busy: func() bool { return busy }, send: func(_ context.Context, p wire.Payload) error {
			sent = p.(*wire.Ack).Cursors
			return nil
		}}
		stored := func(bytes int) (acknowledged bool) {
			seq++
			sent = nil
			testkit.Check(t, a.add(t.Context(), []wire.Cursor{{SessionID: "run", Seq: seq}}, 1, bytes))
			return slices.Equal(sent, []wire.Cursor{{SessionID: "run", Seq: seq}})
		}
		testkit.Same(t, "by a hub at rest", stored(1), true)

		busy = true
		for i := range ackFrames {
			testkit.Same(t, fmt.Sprint("frame ", i), stored(1), i == ackFrames-1)
		}
		testkit.Same(t, "a frame that fills its lane's window", stored(link.Window), true)
		testkit.Same(t, "whether anything is due", a.due != nil, false)

		start := time.Now()
		stored(1)
		testkit.Same(t, "the wait of a lone frame", (<-a.due).Sub(start), ackDelay)
	})
}
