//go:build unix

package landing

import (
	"fmt"
	"os"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
)

func TestLand_KeepsIgnoredFilesOfTheCheckoutOutOfTheBase(t *testing.T) {
	s := newShop(t, withOrigin+`; printf '.env\nkey\n' >>.gitignore; echo .env >.worktreeinclude; git add .; git commit -qm more; echo KEY=1 | tee .env >key`)
	j := s.task("scaffold", "echo dist >.gitignore")
	j.request.Push = true
	j.fails(api.CodeNotLandable, `".env"`)
	testkit.Same(t, "what ran", j.ran, []string(nil))

	j.sh("git add .; git commit -qm all")
	j.fails(api.CodeNotLandable, `".env"`)
	j.sh("git checkout -q main .gitignore; git rm -q --cached .env; git commit -qm mended; touch new")
	j.fails(api.CodeNotLandable, `".env"`, "--squash")
	j.request.Squash = true
	j.lands()
	testkit.Same(t, "what was pushed", s.sh("git -C ../origin.git log --format=%h main -- .env; git ls-files new"), "new")

	j = s.task("staged", "git add -f .env")
	j.fails(api.CodeNotLandable, `".env"`)
	testkit.Same(t, "what ran", j.ran, []string(nil))
	s.task("by-set-up", "cp $HOME/shop/key .; echo .env >.gitignore").fails(api.CodeNotLandable, `"key"`)
}

func TestLand_KeepsASandboxedAgentFromWhatRunsOutside(t *testing.T) {
	s := newShop(t, `mkdir scripts bin; echo true >scripts/hook; touch shared.config bin/tool; git add .; git commit -qm more
		ln -s ../../scripts/hook .git/hooks/post-checkout; git config include.path ../shared.config`)
	t.Setenv("PATH", os.Getenv("PATH")+":"+s.Repository+"/bin")
	for i, name := range []string{"scripts/hook", "shared.config", "bin/new", "web/.claude/settings.json"} {
		j := s.task(fmt.Sprint("k", i), "mkdir -p web/.claude; echo '# theirs' >>"+name)
		j.confined = true
		j.fails(api.CodeNotLandable, `"`+name+`"`)
		j.confined = false
		j.lands()
	}
	// In the worktree these are closed to the agent, so a change there is a person's.
	j := s.task("own", "mkdir .claude; echo {} >.claude/settings.json; touch scripts/other")
	j.confined = true
	j.lands()
}
