//go:build unix

package rig

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/reins/reins/internal/testkit"
)

const nobody = 65534

// copied has a function for each agent, which copies it once.
var copied sync.Map

// DropRoot makes all that the machine runs from now on run as an ordinary user, if the tests run as root.
// Claude Code refuses to bypass permissions for root. Files written afterwards belong to root.
func (m *Machine) DropRoot() {
	m.T.Helper()
	if os.Geteuid() != 0 {
		return
	}
	// The checkout may be closed to other users.
	for _, name := range []string{"claude", "codex", "opencode"} {
		if agent := filepath.Join(m.Bin, name); m.Exists("bin/" + name) {
			open := filepath.Join(binDir, "agent-"+name)
			copyOnce, _ := copied.LoadOrStore(name, sync.OnceValue(exec.Command("cp", agent, open).Run))
			testkit.Check(m.T, copyOnce.(func() error)())
			m.Link(name, open)
		}
	}
	for _, dir := range []string{binDir, filepath.Dir(m.Home)} {
		testkit.Check(m.T, os.Chmod(dir, 0o755))
	}
	testkit.Check(m.T, filepath.WalkDir(m.Home, func(path string, _ fs.DirEntry, _ error) error { return os.Lchown(path, nobody, nobody) }))
	m.user = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
}
