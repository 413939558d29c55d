package crash

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/testkit"
)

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
	dir := home.Dir(t.TempDir()).RunDir("first")
	// slow handles a slow line as a new host would, and keeps what that host leaves if it dies on it.
	slow := func(place int, dies bool) {
		w, path := &LineWatch{Dir: dir}, filepath.Join(dir, slowLineFile)
		var left []byte
		w.Handle(place, func() {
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
		testkit.Same(t, fmt.Sprintf("after %+v", step), CausedBy(dir), step.blamed)
	}
}
