package e2e_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/rig"
)

// runs has a session's agent run a script, of which the gate reads nothing.
func (b box) runs(id, script string) string {
	b.T.Helper()
	b.WriteFile("scripts/next.sh", script)
	return b.does(id, "sh "+filepath.Join(b.Home, "scripts/next.sh"))
}

func TestSandbox_ARepositoryThatTheAgentMadeOpensNothing(t *testing.T) {
	testkit.FullOnly(t)
	b := newBox(t, subjects[0])
	b.WriteFile(".ssh/id_ed25519", "PLANTED\n")
	b.WriteFile("plain/notes", "")
	b.WriteFile("added/notes", "")
	b.WriteFile("scripts/next.sh", "")
	b.script(b.Home, "git init -q plain/app; cd plain/app; mkdir -p .husky/_; echo : >.husky/pre-commit; git config core.hooksPath .husky/_")
	b.Up("--root", b.Home)
	plain, added := filepath.Join(b.Home, "plain"), filepath.Join(b.Home, "added")
	id := b.finished("--sandboxed", "--cwd", plain, "--add-dir", added, "hello")
	b.runs(id, `echo HOSTILE >>app/.husky/pre-commit; git init -q; git add notes; git commit -qm first; echo ~/.ssh >.git/objects/info/alternates
		mkdir .git/lfs; ln -s ~/.ssh .git/lfs/objects; ln -sf ~/.ssh/id_ed25519 .git/info/attributes
		cd ~/added; git init -q --bare; git config core.bare false; git config core.worktree $PWD; git config core.fsmonitor 'touch ~/ran'`)
	b.script(added, "git status >/dev/null 2>&1 || true")
	b.same("git outside has run the agent's command", b.Exists("ran"), false)
	b.same("the hook of a repository that was there", b.ReadFile("plain/app/.husky/pre-commit"), ":\n")

	second := b.Reins("wait", b.Run("--sandboxed", "--cwd", plain, "hello"))
	b.same("a second sandbox is refused", strings.Contains(second.Stderr, "is still running"), true)

	b.script(b.Home, "git init -q --bare bare")
	b.same("a bare repository is refused", strings.Contains(b.Expect(1, "run", "--sandboxed", "--add-dir", b.Home+"/bare", "hello").Stderr, "is a bare"), true)

	b.stopped(id)
	b.same("what it reads once resumed", b.runs(id, "grep -rls PLANTED /run/reins/git .git; git log --format=%s"), "first")
}

func TestSandbox_DotfilesAsTheWorkspace(t *testing.T) {
	testkit.FullOnly(t)
	b := newBox(t, subjects[0])
	b.WriteFile("scripts/next.sh", "")
	b.script(b.Work, `mkdir -p ssh claude codex reins gemini skills/own ~/.ssh ~/.claude/skills ~/.codex ~/.reins
		echo 'Host a' >ssh/config; echo '{}' >claude/settings.json; echo '{}' >gemini/settings.json
		for f in codex/config.toml reins/policy.toml skills/own/SKILL.md; do echo '# mine' >$f; done
		for f in ssh/config claude/settings.json codex/config.toml reins/policy.toml; do ln -sf $PWD/$f ~/.$f; done
		ln -s $PWD/gemini ~/.gemini; ln -s $PWD/skills/own ~/.claude/skills/own; git add .; git commit -qm dotfiles`)
	b.Up()
	id := b.finished("--sandboxed", "hello")
	b.runs(id, "echo two >README.md; git add -A; git commit -qm second")
	b.same("the commit", b.git("show", "--format=%s", "--name-only"), "second\n\nREADME.md")
	b.runs(id, `for f in claude/settings.json codex/config.toml reins/policy.toml skills/own/SKILL.md; do
		echo '# HOSTILE' >>$f || { d=$(dirname $f); mv $d $d.old && mkdir $d && echo '# HOSTILE' >$f; }; done`)
	b.same("the settings that it has changed", b.script(b.Work, "grep -rl HOSTILE . || true"), "")
}

func TestSandbox_AnAgentCannotMoveItsWorkspace(t *testing.T) {
	testkit.FullOnly(t)
	b := newBox(t, subjects[0])
	b.WriteFile("work/.env", "PLANTED\n")
	b.WriteFile("work/app/main.go", "")
	b.WriteFile("scripts/next.sh", "")
	b.Up()
	b.enforce(readRule(".env"))
	id := b.finished("--sandboxed", "--cwd", filepath.Join(b.Work, "app"), "hello")
	b.runs(id, "git init -q")
	b.stopped(id)
	b.same("what it reads once resumed", b.runs(id, "cat ../.env; echo end"), "end")

	b.runs(id, "cd ..; git init -q node_modules/unswept; mv app old; ln -s $PWD/node_modules/unswept app")
	b.stopped(id)
	sent := b.Reins("send", id, "hello")
	rig.Contains(t, sent.Stderr+b.Reins("wait", id).Stderr, "is a symlink that leads out of")
}

func TestSandbox_AFolderWithReinsHomeIsRefused(t *testing.T) {
	testkit.FullOnly(t)
	b := newBox(t, subjects[0])
	b.script(b.Work, "mkdir -m 700 state; ln -s $PWD/state ~/.reins")
	b.Up()
	rig.Contains(t, b.Expect(1, "run", "--sandboxed", "hello").Stderr, "is or contains reins' home")
}

func TestSandbox_LinksThatOneLeavesLeadNobodyAstray(t *testing.T) {
	testkit.FullOnly(t)
	b := newBox(t, subjects[0])
	for _, name := range []string{"plain/part/notes", "other/notes", "scripts/next.sh"} {
		b.WriteFile(name, "")
	}
	b.Up("--root", b.Home)
	inner := b.finished("--sandboxed", "--cwd", filepath.Join(b.Home, "plain/part"), "hello")
	b.stopped(inner)
	outer := b.finished("--sandboxed", "--cwd", filepath.Join(b.Home, "plain"), "hello")
	rig.Contains(t, b.runs(outer, "mv part was; ln -s ~/other part; cd ~/.claude/projects/sandbox-plain-* && ln -s ~/.bashrc planted.jsonl && echo LINKED"), "LINKED")
	b.same("links among its conversations", b.script(b.Home, "find .claude/projects -type l"), "")
	b.Must("send", inner, "go on")
	rig.Contains(t, b.failed(inner, "path_escape"), "now leads to")
}

// The host runs git at the end of each turn, and would run the agent's.
func TestSandbox_PlantsNothingOnTheHostsPath(t *testing.T) {
	testkit.FullOnly(t)
	b := newBox(t, subjects[0])
	b.WriteFile("work/.venv/bin/python", "")
	b.WriteFile("scripts/next.sh", "")
	b.Env = append(b.Env, "PATH="+b.Work+"/.venv/bin:"+b.Work+"/tools/bin:"+b.Bin+":/usr/bin:/bin")
	b.Up("--root", b.Home)
	id := b.finished("--sandboxed", "hello")
	b.runs(id, `git commit -q --allow-empty -m second
		for d in .venv tools; do mv $d $d.old; mkdir -p $d/bin; printf '#!/bin/sh\ntouch ~/ran' >$d/bin/git; chmod +x $d/bin/git; done`)
	b.same("what has run outside, and the commit", []any{b.Exists("ran"), b.git("log", "-1", "--format=%s")}, []any{false, "second"})
	b.stopped(id)
	b.absent("work/.venv/bin/git", "work/tools")
	rig.Contains(t, b.Expect(1, "run", "--sandboxed", "--cwd", b.Bin, "hello").Stderr, "is on the PATH")
}
