//go:build linux || darwin

package keeper

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/reins/reins/internal/testkit"
)

// BenchmarkEcho sends a line to cat and reads it back, over bare pipes and
// through a keeper.
func BenchmarkEcho(b *testing.B) {
	line := append(bytes.Repeat([]byte("x"), 1000), '\n')
	b.Run("pipes", func(b *testing.B) {
		cat := exec.Command("cat")
		in, out := testkit.Must(cat.StdinPipe()), bufio.NewReader(testkit.Must(cat.StdoutPipe()))
		testkit.Check(b, cat.Start())
		for b.Loop() {
			testkit.Must(in.Write(line))
			testkit.Must(out.ReadSlice('\n'))
		}
		testkit.Check(b, in.Close())
		testkit.Check(b, cat.Wait())
	})
	b.Run("keeper", func(b *testing.B) {
		r := start(b, sh("exec cat"))
		for id := uint64(1); b.Loop(); id++ {
			testkit.Check(b, r.conn.Write(id, line))
			for r.next().Kind != Line {
			}
		}
		reportMemory(r)
	})
}

// BenchmarkBigWrite passes the largest write there is through cat.
func BenchmarkBigWrite(b *testing.B) {
	line := append(make([]byte, MaxWrite-1), '\n')
	r := start(b, sh("exec cat"))
	b.SetBytes(MaxWrite)
	for id := uint64(1); b.Loop(); id++ {
		testkit.Check(b, r.conn.Write(id, line))
		for r.next().Kind != Line {
		}
	}
	reportMemory(r)
}

// reportMemory reports the keeper's memory, on Linux.
func reportMemory(r *run) {
	rollup, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", r.keeper().PID))
	for line := range strings.Lines(string(rollup)) {
		var name string
		var kib float64
		if _, err := fmt.Sscan(line, &name, &kib); err == nil && (name == "Pss:" || name == "Pss_Anon:") {
			r.TB.(*testing.B).ReportMetric(kib/1024, strings.TrimSuffix(name, ":")+"-MiB")
		}
	}
}
