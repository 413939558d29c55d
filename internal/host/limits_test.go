package host

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/keeper"
	"github.com/reins/reins/internal/testkit"
)

func TestLine_OfTooManyValuesIsLoggedUnparsed(t *testing.T) {
	r := new(run)
	r.driver = claude.Start(agent.Place{Cwd: "/work"}, agent.Launch{}, agent.Hooks{}, new(agent.Output))
	r.begin()
	line := []byte(`{"type":"assistant","message":{"content":[` + strings.Repeat("{},", 600_000) + `{}]}}`)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	r.line(keeper.Item{Kind: keeper.Line, Data: line})
	runtime.ReadMemStats(&after)
	if times := int(after.TotalAlloc-before.TotalAlloc) / len(line); times > 8 {
		t.Errorf("the line cost %d times its size", times)
	}
	testkit.Same(t, "the event is marked", r.step.Reports[0].Event.Cut, true)
}

func TestCulprit_IsTheRunOfTheGoroutineThatFailed(t *testing.T) {
	const workers = "worker 7 aaa\nworker 71 bbb\n"
	for trace, want := range map[string]string{
		"\nruntime stack:\nruntime.throw()\n\ngoroutine 71 gp=0x1 m=0 [running]:\nf()\n\ngoroutine 7 [select]:\n":                "bbb",
		"panic: x\n\ngoroutine 90 [running]:\nf()\ncreated by host.f in goroutine 7\n\tfile.go:1\n":                              "aaa",
		"panic: x\n\ngoroutine 90 [running]:\nf()\n\ngoroutine 91 [select]:\ncreated by f in goroutine 7\n":                      "",
		"SIGQUIT: quit\nPC=0x1\n\ngoroutine 7 [running]:\n":                                                                      "",
		"SIGSEGV: segmentation violation\nPC=0x1 m=0 sigcode=0\n\ngoroutine 7 [running]:\n":                                      "",
		"fatal error: fault\n[signal SIGBUS: bus error code=0x2]\n\ngoroutine 7 [running]:\n":                                    "",
		"runtime: failed to create new OS thread (have 9 already; errno=11)\nfatal error: newosproc\n\ngoroutine 7 [running]:\n": "",
		"": "",
	} {
		testkit.Same(t, trace, culprit(workers+trace), want)
	}
}

func TestLineWatch_BlamesOnlyTwoDeathsOnOneLine(t *testing.T) {
	dir := RunDir(home.Dir(t.TempDir()), "first")
	// slow handles a slow line as a new host would, and keeps what that host leaves if it dies on it.
	slow := func(place int, dies bool) {
		w, path := &lineWatch{dir: dir}, filepath.Join(dir, slowLineFile)
		var left []byte
		w.handle(place, func() {
			w.note()
			left = testkit.Must(os.ReadFile(path))
		})
		if dies {
			testkit.Check(t, os.WriteFile(path, left, 0o600))
		}
	}
	for _, step := range []struct {
		place        int
		dies, blamed bool
	}{{1, true, false}, {1, false, false}, {2, true, false}, {1, false, false}, {2, true, true}} {
		slow(step.place, step.dies)
		testkit.Same(t, fmt.Sprintf("after %+v", step), crashedHost(dir), step.blamed)
	}
}

func TestInTurn_WorksOnOnlySoManyRequestsAndSurvivesTheirPanics(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := &Host{Options: Options{Log: slog.New(slog.DiscardHandler)}, working: make(slots, maxWorking)}
		var begun, failed atomic.Int64
		end := make(chan struct{})
		for range maxWorking + 1 {
			go func() {
				if h.inTurn(t.Context(), func() { begun.Add(1); <-end; panic("a bad request") }) != nil {
					failed.Add(1)
				}
			}()
		}
		synctest.Wait()
		testkit.Same(t, "at first", begun.Load(), maxWorking)
		close(end)
		synctest.Wait()
		testkit.Same(t, "in the end", []int64{begun.Load(), failed.Load()}, []int64{maxWorking + 1, maxWorking + 1})
	})
}

// storedRun returns a run with a database, and with no agent, hub or worker.
func storedRun(t *testing.T) *run {
	h := &Host{Options: Options{Home: home.Dir(t.TempDir()), Log: slog.New(slog.DiscardHandler), HomeGone: func() bool { return false }}}
	db, _, err := openDB(h.Home)
	h.db = testkit.Must(db, err)
	t.Cleanup(func() { _ = db.Close() })
	r := h.newRun(ids.New(), checkpoint{Session: "s"})
	r.begin()
	return r
}

func TestCommit_AReplyTooLargeForTheAgentEndsTheRun(t *testing.T) {
	r := storedRun(t)
	r.step.Writes = [][]byte{make([]byte, keeper.MaxWrite+1)}
	testkit.Check(t, r.commit())
	testkit.Same(t, "the cause, and the writes that wait", []any{r.cp.Failure.Code, r.cp.LastWrite}, []any{agent.CodeAgentProtocol, uint64(0)})
}

func TestCommit_ACheckpointTooLargeEndsTheRun(t *testing.T) {
	testkit.FullOnly(t)
	r := storedRun(t)
	r.cp.Stderr = strings.Repeat("x", maxCheckpointBytes)
	testkit.Same(t, "the cause", r.hopeless(r.commit()).Code, agent.CodeHostLostRun)
}
