package keeper

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/reins/reins/internal/testkit"
)

// A limit on the size of the keeper's files stands in for a full disk.
func TestJournal_OutlastsAFullDisk(t *testing.T) {
	const lines = 100_000
	r := start(t, sh("read x; seq "+strconv.Itoa(lines)))
	keeper := r.keeper().PID
	var roomy unix.Rlimit
	testkit.Check(t, unix.Prlimit(keeper, unix.RLIMIT_FSIZE, nil, &roomy))
	testkit.Check(t, unix.Prlimit(keeper, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 50_000, Max: roomy.Max}, nil))
	testkit.Check(t, r.conn.Write(1, []byte("\n")))
	log := filepath.Join(r.dir, logFile)
	testkit.Eventually(t, "the keeper complains", func() bool { return strings.Contains(string(testkit.Must(os.ReadFile(log))), "write journal") })
	testkit.Check(t, unix.Prlimit(keeper, unix.RLIMIT_FSIZE, &roomy, nil))

	r.expect("stdin 1")
	for i := 1; i <= lines; i++ {
		if got := string(r.next().Data); got != strconv.Itoa(i) {
			t.Fatalf("got line %q, want %d", got, i)
		}
	}
	r.expect(`exit {"code":0}`)
	testkit.Check(t, os.Remove(log))
}

func TestJournal_KeepsTheLastWordsOfAnAgentThatExitsOnAFullDisk(t *testing.T) {
	testkit.FullOnly(t) // it must outwait the keeper's patience after a stop
	exitOnFullDisk := func() (r *run, free func()) {
		r = start(t, sh("read x; head -c 20000 /dev/zero | tr '\\0' a; echo"))
		keeper := r.keeper().PID
		var roomy unix.Rlimit
		testkit.Check(t, unix.Prlimit(keeper, unix.RLIMIT_FSIZE, nil, &roomy))
		testkit.Check(t, unix.Prlimit(keeper, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 10_000, Max: roomy.Max}, nil))
		agent := testkit.Must(Agent(r.dir))
		testkit.Check(t, r.conn.Write(1, []byte("\n")))
		testkit.Eventually(t, "the agent to exit", func() bool { return !agent.Running() })
		return r, func() { testkit.Check(t, unix.Prlimit(keeper, unix.RLIMIT_FSIZE, &roomy, nil)) }
	}
	waiting, free := exitOnFullDisk()
	// A keeper that is told to stop gives up. One that began to wait before it has waited longer by then.
	stopped, _ := exitOnFullDisk()
	testkit.Check(t, End(t.Context(), stopped.dir))
	free()

	waiting.expect("stdin 1")
	testkit.Same(t, "the last line's length", len(waiting.next().Data), 20_000)
	waiting.expect(`exit {"code":0}`)
	for _, r := range []*run{waiting, stopped} {
		testkit.Check(t, os.Remove(filepath.Join(r.dir, logFile)))
	}
}
