//go:build unix

package workspace

import (
	"strings"
	"testing"

	"github.com/reins/reins/internal/testkit"
)

func TestDisarmRepository(t *testing.T) {
	const (
		monitor = "git config core.fsmonitor ~/trap"
		apart   = "git init -q ../apart; git -C ../apart config core.fsmonitor ~/trap; "
	)
	for name, c := range map[string]struct{ plant, changed string }{
		"a plain init":         {"rm -rf .git; git init -q; git config user.name 'A Name'", ""},
		"a plain clone":        {"git remote add a git@example.invalid:a.git; git remote add b https://example.invalid/b; git worktree add -q ../w", ""},
		"a setting":            {monitor, ".git/config"},
		"one after a header":   {`echo "[core] fsmonitor = $HOME/trap" >>.git/config`, ".git/config"},
		"an included one":      {apart + "git config include.path ~/apart/.git/config", ".git/config"},
		"a worktree's":         {"git config extensions.worktreeConfig true; git config --worktree core.fsmonitor ~/trap", ".git/config.worktree"},
		"linked settings":      {apart + "ln -sf ~/apart/.git/config .git/config", ".git/config"},
		"a hook":               {"cp ~/trap .git/hooks/post-index-change", ".git/hooks"},
		"a second time":        {"mkdir -p .git/hooks.disarmed/x; cp ~/trap .git/hooks/post-index-change", ".git/hooks"},
		"linked hooks":         {"mkdir ../h; cp ~/trap ../h/post-index-change; rm -r .git/hooks; ln -s ~/h .git/hooks", ".git/hooks"},
		"a common folder":      {apart + "echo ~/apart/.git >.git/commondir", ".git/commondir"},
		"a file that points":   {apart + "rm -rf .git; echo gitdir: ~/apart/.git >.git", ".git"},
		"a link":               {apart + "rm -rf .git; ln -s ~/apart/.git .git", ".git"},
		"a submodule's folder": {"git -c protocol.file.allow=always submodule -q add ~/shop a/b; cd a/b; " + monitor, ".git/modules/a/b/config"},
	} {
		t.Run(name, func(t *testing.T) {
			const use = "touch a.txt; git status >/dev/null 2>&1 || true; git add . 2>/dev/null || true; rm ~/ran 2>/dev/null && echo ran || true"
			s := newSite(t)
			s.sh(".", `printf '#!/bin/sh\ntouch ~/ran\n' >trap; chmod +x trap; git clone -q shop new; cd new; `+c.plant)
			testkit.Same(t, "it runs at first", s.sh("new", use) == "ran", c.changed != "")
			files := s.sh(".", "find . | wc -l")
			changed := testkit.Must(DisarmRepository(s.home + "/new/.git"))
			testkit.Same(t, "put aside", strings.TrimPrefix(strings.Join(changed, " "), s.home+"/new/"), c.changed)
			testkit.Same(t, "the number of files", s.sh(".", "find . | wc -l"), files)
			testkit.Same(t, "afterwards", s.sh("new", use), "")
			testkit.Same(t, "once more", testkit.Must(DisarmRepository(s.home+"/new/.git")), nil)
		})
	}
}

func TestDisarmRepository_CutsWhatLeadsElsewhere(t *testing.T) {
	for plant, want := range map[string]string{
		"echo ~/shop/.git/objects >objects/info/alternates":                       "objects/info/alternates",
		"echo /run/reins/git/0/objects >objects/info/alternates":                  "",
		"echo /run/reins/git/0/objects/../../../.. >objects/info/alternates":      "objects/info/alternates",
		"mkdir lfs; ln -s ~/shop lfs/objects":                                     "lfs/objects",
		"ln -s ~/.gitconfig COMMIT_EDITMSG":                                       "COMMIT_EDITMSG",
		"mkdir -p logs/refs/heads; ln -s ~/.gitconfig logs/refs/heads/a.disarmed": "logs/refs/heads/a.disarmed",
	} {
		s := newSite(t)
		s.sh(".", "git init -q new; cd new/.git; "+plant)
		changed := testkit.Must(DisarmRepository(s.home + "/new/.git"))
		testkit.Same(t, "put aside after "+plant, strings.TrimPrefix(strings.Join(changed, " "), s.home+"/new/.git/"), want)
		testkit.Same(t, "the links that git could use", s.sh("new/.git", "find . -type l | grep -v '^./[^/]*disarmed$' || true"), "")
		testkit.Same(t, "once more", testkit.Must(DisarmRepository(s.home+"/new/.git")), nil)
	}
}
