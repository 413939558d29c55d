//go:build unix

package rules

import (
	"log/slog"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/host/hostdb"
	"github.com/reins/reins/internal/testkit"
)

func TestRules_AFailedReadIsTriedAgainAndAllowsNothingMeanwhile(t *testing.T) {
	dir := home.Dir(t.TempDir())
	db, err := hostdb.Open(dir)
	testkit.Check(t, err)
	defer db.Close()
	path := filepath.Join(string(dir), "policy.toml")
	write := func(action string, at time.Time) {
		testkit.Check(t, os.WriteFile(path, []byte("[[rule]]\nname = 'own'\ntool = 'shell'\naction = "+action), 0o600))
		testkit.Check(t, os.Chtimes(path, at, at))
	}
	r := &Rules{db: db, log: slog.New(slog.DiscardHandler), file: ownPolicy{path: path}}
	verdict := func() string {
		v := r.Gate().Judge(gate.Call{Tool: "Bash", Kind: "shell", Command: "ls", Cwd: "/work"})
		return string(v.Action) + " " + v.Rule
	}
	write("'allow'", time.Now().Add(-time.Hour))
	testkit.Same(t, "at first", verdict(), "allow own")

	write("'ask'  ", time.Now().Add(-time.Minute))
	var limit syscall.Rlimit
	testkit.Check(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	testkit.Check(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Max: limit.Max}))
	starved := verdict()
	testkit.Check(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit))
	testkit.Same(t, "with no free descriptor", starved, "deny "+gate.RuleUnread)
	testkit.Same(t, "once there is one", verdict(), "ask own")

	// An edit within one tick of the disk's clock changes neither the file's time nor, here, its size.
	tick := time.Now().Add(time.Second)
	write("'allow'", tick)
	testkit.Same(t, "after an edit", verdict(), "allow own")
	write("'deny' ", tick)
	testkit.Same(t, "after another at once", verdict(), "deny own")

	testkit.Check(t, os.Remove(path))
	testkit.Same(t, "with no file", verdict(), "agent ")
}
