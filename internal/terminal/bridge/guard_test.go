//go:build unix

package bridge

import (
	"os"
	"os/exec"
	"testing"

	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/testkit"
)

func TestGuard_AdmitsOnlyTheFirstProcessOfASandboxedTerminal(t *testing.T) {
	editor := exec.Command("sleep", "600")
	testkit.Check(t, editor.Start())
	t.Cleanup(func() { _, _ = editor.Process.Kill(), editor.Wait() })
	self, child := testkit.Must(proc.Find(os.Getpid())), testkit.Must(proc.Find(editor.Process.Pid))
	stranger := testkit.Must(proc.Find(self.Parent))
	for _, sandboxed := range []bool{false, true} {
		g := &guarded{terminal: self.ID, onlyFirst: sandboxed}
		got := [4]bool{g.admits(stranger), g.admits(self), g.admits(child), g.admits(self)}
		if want := [4]bool{false, true, !sandboxed, true}; got != want {
			t.Errorf("sandboxed %t: admitted a stranger, the terminal, its child and the terminal again: got %v, want %v", sandboxed, got, want)
		}
	}
}
