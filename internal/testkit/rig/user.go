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

var copyAgent sync.Once

// DropRoot makes all that the machine runs from now on run as an ordinary user, if the tests run as root.
// Claude Code refuses to bypass permissions for root. Files written afterwards belong to root.
func (m *Machine) DropRoot() {
	m.T.Helper()
	if os.Geteuid() != 0 {
		return
	}
	// The checkout may be closed to other users.
	agent, open := filepath.Join(m.Bin, "claude"), filepath.Join(binDir, "claude-code")
	copyAgent.Do(func() { testkit.Check(m.T, exec.Command("cp", agent, open).Run()) })
	m.Link("claude", open)
	for _, dir := range []string{binDir, filepath.Dir(m.Home)} {
		testkit.Check(m.T, os.Chmod(dir, 0o755))
	}
	testkit.Check(m.T, filepath.WalkDir(m.Home, func(path string, _ fs.DirEntry, _ error) error { return os.Lchown(path, nobody, nobody) }))
	m.user = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
}
