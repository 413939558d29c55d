//go:build unix

package leftovers

import (
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/host/folders"
	"github.com/reins/reins/internal/host/launch"
	"github.com/reins/reins/internal/host/requests"
	"github.com/reins/reins/internal/host/run"
	"github.com/reins/reins/internal/host/teardown"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/testkit"
)

func TestExpire_TakesOnlyWhatIsOldAndHoldsNoWork(t *testing.T) {
	dir := testkit.Must(filepath.EvalSymlinks(t.TempDir()))
	t.Setenv("GIT_CONFIG_GLOBAL", dir+"/gitconfig")
	sh := func(in, script string) {
		cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
		cmd.Dir = in
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v: %s", script, err, out)
		}
	}
	sh(dir, `git config --global user.name test; git config --global user.email test@example.invalid
		for r in shop db; do git init -q $r; echo .env >$r/.gitignore; git -C $r add .; git -C $r commit -qm first; done
		echo 'teardown = "dropdb"' >db/.reins.toml`)
	log := slog.New(slog.DiscardHandler)
	f := &folders.Folders{Home: home.Dir(dir + "/reins"), Roots: func() []string { return []string{dir} }, Log: log}
	f.Machine.UserHome = dir
	f.Sandboxes.Available = func() error { return nil }
	tops := map[string]string{}
	add := func(repository, key, script string) {
		start := link.Start{}
		start.Cwd, start.Worktree = filepath.Join(dir, repository), key
		testkit.Same(t, "the failure", f.Enter(t.Context(), &start, func(string) {}, nil), nil)
		sh(start.Cwd, script+"; find . -exec touch -t 202001010000 {} +")
		tops[key] = start.Cwd
	}
	add("shop", "unused", "echo KEY=1 >.env")
	add("shop", "uncommitted", "echo work >notes")
	add("shop", "unmerged", "git commit -q --allow-empty -m work")
	add("shop", "edited", "echo KEY=1 >.env")
	add("shop", "read", "mkdir src")
	add("db", "torn-down", "true")
	sh(tops["edited"], "echo KEY=2 >.env")
	f.NoteUse(tops["read"] + "/src")

	teardowns := &teardown.AtRelease{Launcher: &launch.Launcher{Options: launch.Options{Folders: f}}}
	release := requests.Worktrees{Folders: f, Runs: run.NewRegistry(t.Context(), run.Env{}), Log: log, Teardown: teardowns}.Release
	Worktrees{Home: f.Worktrees(), Release: release, Log: log}.expire(t.Context(), time.Now().Add(-time.Hour))
	for key, top := range tops {
		_, err := os.Stat(top)
		testkit.Same(t, key+" is kept", err == nil, key != "unused")
	}
	testkit.Same(t, "ignored files in the trash", len(testkit.Must(filepath.Glob(dir+"/reins/trash/*-unused-*/files/.env"))), 1)
}
