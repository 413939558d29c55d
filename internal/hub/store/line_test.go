package store

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/pg"
)

func TestWriteAhead_OvertakesAndStarvesNobody(t *testing.T) {
	s, err := Open(pg.Location(t))
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	var (
		order          []string
		writers        sync.WaitGroup
		begun, release = make(chan struct{}), make(chan struct{})
	)
	s.Committed = func(time.Duration, int) { order = append(order, "commit") }
	writers.Go(func() {
		_ = s.Write(func(*Tx) error { close(begun); <-release; return nil })
	})
	<-begun
	for i, name := range []string{"first", "second", "third", "ahead"} {
		write := s.Write
		if name == "ahead" {
			write = s.WriteAhead
		}
		writers.Go(func() { _ = write(func(*Tx) error { order = append(order, name); return nil }) })
		testkit.Eventually(t, "a write to join the line", func() bool {
			s.mu.Lock()
			defer s.mu.Unlock()
			return len(s.waiting) == i+2
		})
	}
	close(release)
	writers.Wait()
	if want := []string{"commit", "ahead", "first", "commit", "second", "third", "commit"}; !slices.Equal(order, want) {
		t.Errorf("got %q, want %q", order, want)
	}
}
