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
