package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/reins/reins/internal/testkit"
)

// releasedCommit is the first release. What it stored must open in every later one.
const releasedCommit = "6d7b7cc"

// UseReleased puts the released reins on the machine, built from the project's history. In a clone without that history the test is skipped.
func (m *Machine) UseReleased() {
	m.T.Helper()
	root := testkit.Must(testkit.Root())
	if exec.Command("git", "-C", root, "cat-file", "-e", releasedCommit+"^{commit}").Run() != nil {
		testkit.SkipAloud(m.T, "this clone does not have the released commit "+releasedCommit+": run git fetch --unshallow")
	}
	path, err := buildReleased()
	testkit.Check(m.T, err)
	m.Link("reins", path)
}

// Upgrade puts today's reins in the place of the released one. What runs already goes on running.
func (m *Machine) Upgrade() {
	m.T.Helper()
	m.Link("reins", built(m.T, "reins"))
}

// buildReleased keeps its result in .tools, as a commit never changes.
var buildReleased = sync.OnceValues(func() (string, error) {
	root := testkit.Must(testkit.Root())
	path := filepath.Join(root, ".tools", "reins-"+releasedCommit, "reins")
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	const script = `git archive "$1" | tar -x -C "$2" && cd "$2" && go build -buildvcs=false -o "$3.$$" ./cmd/reins && mv "$3.$$" "$3"`
	source, err := os.MkdirTemp("", "reins-released")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(source) }()
	cmd := exec.Command("sh", "-c", script, "sh", releasedCommit, source, path)
	cmd.Dir = root
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", releasedCommit, err, out)
	}
	return path, nil
})
