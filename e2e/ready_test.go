package e2e_test

import (
	"fmt"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/rig"
)

func TestWorktreeInclude_CopiesWhatClaudeCodeDoes(t *testing.T) {
	testkit.FullOnly(t)
	d := newDesk(t)
	d.script(d.Work, `printf '.env*\nnode_modules/\nkeys/\nbuild/\n*.local\nlink*\nconf/*.json\n.claude/\nvendor/\n' >.gitignore
		mkdir -p a/b loose node_modules/p keys/deep build/x conf .claude/skills vendor/cfg vendor/nested ../out; touch a/t conf/t; git add .; git commit -qm first
		touch .env .env.prod a/.env a/b/.env loose/.env loose/new node_modules/p/.env node_modules/p/i.js keys/k keys/deep/k keys/no build/x/keep build/x/.env
		touch x.local 'é x.local' unignored conf/a.json ../out/o .claude/skills/s.md vendor/cfg/c.json vendor/nested/f; chmod 755 x.local; chmod 600 .env
		git -C vendor/nested init -q; ln -s ../out/o link1; ln -s x.local link2; ln -s ../out link3`)
	d.Up()
	for i, patterns := range []string{
		"# a comment\n.env\n.env.*\n!.env.prod\nunignored\na/t\n",
		"keys/\n!keys/no\nbuild/x/keep\n.env\n*.LOCAL\nlink*\nlink3/o\n  conf/a.json\n",
		"\ufeff.env  \r\nvendor\r\n**/k\r\n/node_modules/**/i.js\r\n",
		"**/skills/*.md\n**/vendor/cfg/*.json\nke*/k\n*/x/keep\nconf/\n",
		"*\n!node_modules\n!.claude\n",
	} {
		key := fmt.Sprint("k", i)
		d.WriteFile("work/.worktreeinclude", patterns)
		id := d.finished("--worktree", key, "hello")
		d.script(d.Work, "claude -p --worktree "+key+" hello </dev/null")
		const list = `find . ! -type d ! -name .git -exec ls -l {} + | awk '{ print $9, $10, $1 }' | sort`
		d.same(patterns, d.script(d.Session(id).Cwd, list), d.script(d.Work+"/.claude/worktrees/"+key, list))
	}
}

func TestReadyWorktree_InASandboxAndAfterARelease(t *testing.T) {
	testkit.FullOnly(t)
	b := newBox(t, subjects[0])
	b.script(b.Work, `git init -q -b main ../lib; echo LIBRARY >../lib/lib.txt; git -C ../lib add .; git -C ../lib commit -qm lib
		git -c protocol.file.allow=always submodule -q add ../lib; printf '.env\n*.key\n' | tee .gitignore >.worktreeinclude
		echo 'cat .env lib/lib.txt prod.key 2>/dev/null; git status -sb' >look.sh
		git add .; git commit -qm more; git branch dev; echo OPEN >.env; echo HUSH >prod.key; ln -s .env link.key`)
	b.Up()
	b.Must("policy", "set", b.WriteFile("policy.toml", "[[rule]]\naction = \"deny\"\ntool = \"read\"\npath = \"~/work/prod.key\"\n"))
	b.refuses("nowhere", "run", "--worktree", "k", "--base", "nowhere", "hello")
	id := b.sandboxed([]string{"--worktree", "k", "--base", "dev", "--branch", "fix/it"})
	b.Wait(id, 0)
	rig.Contains(t, b.Must("logs", id), `"link.key" (it is a link`)
	const look = "sh look.sh"
	b.same("what the agent sees", b.does(id, look), "OPEN\nLIBRARY\n## fix/it")
	tree := rig.JSON[[]api.Worktree](b.Machine, "worktrees")[0]
	b.same("the worktree", []string{tree.Branch, tree.Base}, []string{"fix/it", "dev"})
	b.Must("worktrees", "release", "k", "--stop")
	b.same("what is left", b.script(b.Work, "git branch --list 'fix/*'; grep -rl OPEN ~/.reins/trash || true"), "")
	b.same("what it sees when resumed", b.does(id, look), "OPEN\nLIBRARY\n## fix/it")
}
