//go:build unix

package workspace

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	wire "github.com/reins/reins/wire/link"
)

// site is a scratch home with the repository "shop", and a provider for it.
type site struct {
	Provider
	t    *testing.T
	home string
}

func emptySite(t *testing.T) site {
	home := resolve(t.TempDir())
	for name, value := range map[string]string{"HOME": home, "XDG_CONFIG_HOME": home, "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": home + "/.gitconfig"} {
		t.Setenv(name, value)
	}
	s := site{Provider{Root: home + "/trees", Repository: home + "/shop", Trash: Trash(home + "/trash")}, t, home}
	s.sh(".", "git config --global user.name test; git config --global user.email test@example.invalid; git init -q -b main shop")
	return s
}

func newSite(t *testing.T) site {
	s := emptySite(t)
	s.sh("shop", "seq 20 >a.txt; echo '*.log' >.gitignore; git add .; GIT_COMMITTER_DATE=2020-01-01T00:00:00Z git commit -qm first")
	return s
}

// sh runs a script in a folder of the home.
func (s site) sh(dir, script string) string {
	s.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = filepath.Join(s.home, dir)
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.t.Fatalf("%s: %v: %s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (s site) has(name string) bool {
	_, err := os.Lstat(filepath.Join(s.home, name))
	return err == nil
}

// tree provisions a worktree and runs a script in it.
func (s site) tree(key, script string) string {
	s.t.Helper()
	path, err := s.Provision(s.t.Context(), key)
	if err != nil {
		s.t.Fatal(err)
	}
	s.sh("trees/"+key, script)
	return path
}

func refused(t *testing.T, what string, err error, reason wire.Reason, code string) {
	t.Helper()
	if e, ok := errors.AsType[*Error](err); !ok || e.Reason != reason || e.Code != code || !e.Reason.Known() {
		t.Errorf("%s: got %#v, want %s and %s", what, err, reason, code)
	}
}
