//go:build unix

package workspace

import (
	"os"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	wire "github.com/reins/reins/wire/link"
)

// listening makes a site keep its bases, and returns what it warns of.
func (s *site) listening() *strings.Builder {
	var warned strings.Builder
	s.Scheme, s.OwnBranch, s.Bases = "reins/{key}", true, s.home+"/bases"
	s.Warn = func(message string) { warned.WriteString(message + "\n") }
	return &warned
}

func (s site) released(key string) Released {
	s.t.Helper()
	return testkit.Must(s.Release(s.t.Context(), wire.Release{WorkspaceKey: &key, DeleteBranch: true}))
}

func mentions(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}

func TestInclude_CopiesWhatIsNamedAndIgnored(t *testing.T) {
	s := newSite(t)
	warned := s.listening()
	s.sh("shop", `printf '.env*\nnode_modules/\nkeys/\nlink*\n:odd\n' >>.gitignore; git commit -qam ignore; echo late >>.gitignore
		mkdir -p app node_modules/p keys/deep ../out; echo secret >../out/file; ln -s ../out/file link; ln -s ../out linked
		for f in .env .env.prod app/.env node_modules/p/.env keys/deep/k :odd late unignored; do echo $f >./$f; done; chmod 600 .env
		printf '\357\273\277.ENV\r\n.env.*\r\n!.env.prod\r\nkeys\r\nlink\r\nlinked/file\r\n:odd\r\nlate\r\nunignored\r\na.txt' >.worktreeinclude; echo edited >a.txt`)
	s.tree("k", "true")
	testkit.Same(t, "the copies", s.sh("trees/k", "git ls-files --others | xargs; git status -s; ls -l .env | cut -c-10"),
		".env :odd app/.env keys/deep/k\n-rw-------")
	mentions(t, warned.String(), `"link" (it is a link`, `does not ignore, so they were not copied: "late"`)

	s.sh("trees/k", "echo more >>app/.env")
	testkit.Same(t, "the trash", s.sh(".", "cd "+s.released("k").Trash+"; find . -type f"), "./files/app/.env")
	s.tree("k", "true")
	testkit.Same(t, "the trash of mere copies", s.released("k").Trash, "")

	for _, script := range []string{`printf '\377\376.\0e\0' >.worktreeinclude`, "ln -sf ../out/file .worktreeinclude", "rm .worktreeinclude; mkfifo .worktreeinclude"} {
		s.sh("shop", script)
		_, err := s.Provision(t.Context(), "k")
		refused(t, script, err, ProvisionFailed, api.CodeInvalid)
		testkit.Same(t, "what is left", s.sh("shop", "git branch --list 'reins/*'; ls ../trees ../bases | xargs"), "../bases: ../trees:")
	}
}

func TestSubmodules_ComeFromTheCheckout(t *testing.T) {
	s := newSite(t)
	warned := s.listening()
	s.sh(".", `git config --global protocol.file.allow always
		for r in inner lib unused; do git init -q -b main $r; echo $r >$r/$r.txt; git -C $r add .; git -C $r commit -qm first; done
		git -C lib submodule -q add ../inner deep/inner; git -C lib commit -qm inner
		cd shop; git submodule -q add --name libs/one ../lib lib; git submodule -q add ../unused; git submodule -q update --init --recursive
		(cd lib; git checkout -q --detach; echo unpushed >>lib.txt; git commit -qam unpushed); git commit -qam submodules; git submodule -q deinit unused
		plant="touch $HOME/ran"; git config submodule.libs/one.update "!$plant"; git -C lib config core.fsmonitor "$plant"
		git -C lib config uploadpack.packObjectsHook "$plant"; printf '#!/bin/sh\n%s' "$plant" >.git/modules/libs/one/hooks/post-checkout
		chmod +x .git/modules/libs/one/hooks/*; mv ../lib ../lib.away; mv ../inner ../inner.away`)
	s.tree("k", "true")
	testkit.Same(t, "something planted ran", s.has("ran"), false)
	testkit.Same(t, "the files", s.sh("trees/k", "cat lib/lib.txt lib/deep/inner/inner.txt; git status -s; git submodule status --recursive | cut -c1,42- | cut -d'(' -f1 | xargs"),
		"lib\nunpushed\ninner\nlib lib/deep/inner - unused")
	testkit.Same(t, "its origin", s.sh("trees/k/lib", "git remote get-url origin; git log -1 --format=%s origin/main"), s.home+"/lib\ninner")
	mentions(t, warned.String(), `"unused" is left empty: your checkout does not have it`)
	s.released("k")

	// A base whose submodule is ahead of the checkout's clone.
	s.sh(".", `git -C lib.away commit -q --allow-empty -m ahead; cd shop; git -C lib config --unset core.fsmonitor
		git update-index --cacheinfo 160000,$(git -C ../lib.away rev-parse HEAD),lib; git commit -qm ahead`)
	s.tree("offline", `test -z "$(ls -A lib)$(git status -s)"`)
	mentions(t, warned.String(), `"lib" is left empty: your checkout's clone lacks its commit`)
	testkit.Check(t, os.Rename(s.home+"/lib.away", s.home+"/lib"))
	s.tree("online", `test "$(git -C lib log -1 --format=%s)" = ahead`)
}

func TestWish_ChoosesBaseAndBranch(t *testing.T) {
	s := newSite(t)
	warned := s.listening()
	s.sh("shop", `for b in dev mine far; do git checkout -qb $b main; git commit -q --allow-empty -m $b; done; git tag v1 dev; git checkout -q main
		git update-ref refs/remotes/origin/far far; git branch -qD far`)
	for key, c := range map[string]struct {
		Wish
		want string
	}{
		"local":  {Wish{Base: "dev"}, "reins/local dev, of dev"},
		"remote": {Wish{Base: "origin/far"}, "reins/remote far, of far"},
		"short":  {Wish{Base: "far"}, "reins/short far, of far"},
		"tag":    {Wish{Base: "v1", Branch: "fix/it"}, "fix/it dev, of main"},
		"mine":   {Wish{Branch: "mine"}, "mine mine, of main"},
		"theirs": {Wish{Branch: "far"}, "far far, of main"},
		"gone":   {Wish{Base: "nowhere", Yields: true}, "reins/gone first, of main"},
	} {
		s.Wish = c.Wish
		s.tree(key, "true")
		s.tree(key, "true") // as a resume does
		entries, _, err := s.List(t.Context())
		testkit.Check(t, err)
		for _, e := range entries {
			if e.Key == key {
				testkit.Same(t, key, *e.Branch+" "+s.sh("trees/"+key, "git log -1 --format=%s")+", of "+e.Base, c.want)
			}
		}
		if key != "local" {
			s.sh("trees/"+key, "git reset -q --hard main")
			s.released(key)
		}
	}
	mentions(t, warned.String(), `The base "nowhere" is gone`)
	testkit.Same(t, "the branches", s.sh("shop", "git branch --format='%(refname:short)' | xargs"), "dev main mine reins/local")

	for _, c := range []struct {
		key string
		Wish
	}{
		{"local", Wish{Base: "main"}},
		{"local", Wish{Branch: "other"}},
		{"new", Wish{Base: "nowhere"}},
		{"new", Wish{Base: "--all"}},
		{"new", Wish{Branch: "a b"}},
		{"new", Wish{Branch: "-f"}},
		{"new", Wish{Branch: "main"}},
	} {
		s.Wish = c.Wish
		refused(t, c.Base+c.Branch, s.Check(t.Context(), c.key), ProvisionFailed, api.CodeInvalid)
		_, err := s.Provision(t.Context(), c.key)
		refused(t, c.Base+c.Branch, err, ProvisionFailed, api.CodeInvalid)
	}
	starts := testkit.Must(s.Starts(t.Context()))
	testkit.Same(t, "the first and last of the bases", []any{len(starts), starts[0], starts[4].Name}, []any{5, api.Base{Name: "main", Current: true}, "reins/local"})
}
