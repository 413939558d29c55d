package trouble

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestMonitor_AWriteWaitsForRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var bell store.Bell
		m := NewMonitor(slog.New(slog.DiscardHandler), &bell)
		rung, stop := bell.Watch(Topic)
		defer stop()
		tries := 0
		testkit.Check(t, m.WithRoom(t.Context(), func() error {
			if tries > 0 {
				testkit.Same(t, "the trouble meanwhile", m.Current().Code, api.CodeDiskFull)
			}
			tries++
			if tries < 30 {
				return syscall.ENOSPC
			}
			return nil
		}))
		testkit.Same(t, "afterwards", []any{tries, m.Current() == nil, len(rung)}, []any{30, true, 1})

		m.FoundFull(syscall.ENOSPC)
		time.Sleep(fullFor + time.Second)
		testkit.Same(t, "when no write has failed for a while", m.Current() == nil, true)
	})
}

func TestMonitor_ExplainsEveryError(t *testing.T) {
	m := NewMonitor(slog.New(slog.DiscardHandler), new(store.Bell))
	defer m.FoundRoom()
	for err, code := range map[error]string{
		problem.New(api.CodeHostFull, "Full."): api.CodeHostFull,
		store.ErrNotFound:                      api.CodeNotFound,
		context.Canceled:                       api.CodeUnavailable,
		store.ErrUnavailable:                   api.CodeUnavailable,
		syscall.ENOSPC:                         api.CodeDiskFull,
		io.ErrUnexpectedEOF:                    api.CodeInternal,
	} {
		testkit.Same(t, err.Error(), m.Explain(fmt.Errorf("wrapped: %w", err)).Code, code)
	}
}
