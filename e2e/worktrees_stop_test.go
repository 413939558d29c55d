package e2e_test

import "testing"

// A stop returns before the agent has gone.
func TestWorktrees_AReleaseWaitsForAnAgentThatIsStopping(t *testing.T) {
	d := newDesk(t)
	d.script(d.Work, "git commit -q --allow-empty -m first")
	d.Up()
	id := d.Must("run", "--detach", "--worktree", "k", "hello")
	d.Must("wait", id)
	d.refuses("worktree_in_use", "worktrees", "release", "k")
	d.Must("stop", id)
	d.Must("worktrees", "release", "k")
	d.same("the worktrees", d.trees(), []string(nil))
}
