package landing

import (
	"cmp"
	"context"
	"os"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/host/run"
)

// commitPages has the way from a project to one of its commits, on the sites where that is known.
var commitPages = map[string]string{"github.com": "/commit/", "codeberg.org": "/commit/", "gitlab.com": "/-/commit/", "bitbucket.org": "/commits/"}

// unattended keeps a program from asking, and has it answer in words that reins knows.
var unattended = []string{"GIT_TERMINAL_PROMPT=0", "LANGUAGE=en", "NO_COLOR=1", "GH_PROMPT_DISABLED=1", "GH_NO_UPDATE_NOTIFIER=1", "GLAB_CHECK_UPDATE=false"}

func (l *lander) pushes() bool { return l.request.Push || l.request.PR }

// target returns the remote that is pushed to, and the branch there.
func (l *lander) target() (remote, branch string) {
	if l.request.PR {
		return l.Route.Remote.PushName, l.Route.Branch
	}
	return l.Route.Remote.Name, l.Route.Remote.Branch
}

func (l *lander) admitPush(ctx context.Context) *api.Failure {
	if l.Route.Remote.Name == "" {
		return &api.Failure{Code: api.CodeNotPushed, Message: l.Route.Base + " has no remote, and the repository none that is called origin."}
	}
	remote, branch := l.target()
	// Rules are written for a push as people type it, and not for one that names a commit.
	fetch := text.ShellLine("git", "fetch", l.Route.Remote.Name, l.Route.Remote.Branch)
	for _, command := range []string{fetch, text.ShellLine("git", "push", remote, branch)} {
		if failure := l.permit(ctx, run.Permission{Command: command, Outside: true}); failure != nil {
			return failure
		}
	}
	if l.request.PR {
		return l.chooseForge(ctx)
	}
	return nil
}

// outside runs a command with the person's logins. By default that is in their checkout, which has nothing of the agent's yet.
func (l *lander) outside(ctx context.Context, c run.JobCommand) (run.CommandOutcome, *api.Failure) {
	c.Outside, c.Cwd, c.Env = true, cmp.Or(c.Cwd, l.git.Repository), unattended
	return l.job.Run(ctx, c)
}

const withoutHooks = "core.hooksPath=" + os.DevNull

func (l *lander) fetch(ctx context.Context) *api.Failure {
	r := l.Route.Remote
	outcome, failure := l.outside(ctx, run.JobCommand{
		Name: l.name("fetch"), Shown: text.ShellLine("git", "fetch", r.Name, r.Branch),
		Line: text.ShellLine("git", "-c", withoutHooks, "fetch", "--no-recurse-submodules", "--no-auto-gc", "--no-write-fetch-head", r.Name,
			"+refs/heads/"+r.Branch+":"+r.Tracking()),
	})
	if failure != nil || outcome.Succeeded() || strings.Contains(outcome.Tail, "couldn't find remote ref") {
		return failure
	}
	return &api.Failure{Code: api.CodeNotPushed, Message: "Nothing was landed, because git's fetch " + outcome.How + "." + lastWords(outcome.Tail)}
}

// push is never forced, so the remote takes it only if the commit has all that it has.
func (l *lander) push(ctx context.Context) *api.Failure {
	if l.request.PR && l.Merge.Empty {
		return nil
	}
	remote, branch := l.target()
	push := []string{"push", "--no-follow-tags", "--recurse-submodules=no", remote, l.Merge.Result + ":refs/heads/" + branch}
	c := run.JobCommand{
		Name: l.name("push"), Shown: text.ShellLine("git", "push", remote, branch), Line: "git " + text.ShellLine(push...), Cwd: l.git.Top(),
	}
	if failure := l.permit(ctx, run.Permission{Command: c.Line, Outside: true}); failure != nil {
		return failure
	}
	if l.Route.Remote.Relative {
		c.Cwd = ""
	}
	if l.confined { // a hook may run the project's code. That of Git LFS is needed, and runs none
		c.Line, c.Cwd = text.ShellLine("git", "-c", withoutHooks)+" "+text.ShellLine(push...), ""
		if l.Route.Remote.HasLFS {
			c.Line = text.ShellLine("git", "lfs", "push", remote, l.Merge.Result) + " && " + c.Line
		}
	}
	outcome, failure := l.outside(ctx, c)
	outdated := strings.Contains(outcome.Tail, "(fetch first)") || strings.Contains(outcome.Tail, "(non-fast-forward)")
	switch {
	case failure != nil && !outcome.Cut:
		return failure
	case outcome.Cut:
		return &api.Failure{Code: api.CodeJobCutOff, Message: "The push " + outcome.How + ". It may have arrived: land again, which finds out."}
	case outdated && l.request.Push:
		return errAgain
	case outdated:
		return &api.Failure{Code: api.CodeNotPushed, Message: "The branch " + branch + " on " + remote +
			" has commits that the worktree lacks, and reins never forces a push. Have them merged in the worktree, and land again."}
	case !outcome.Succeeded():
		return &api.Failure{Code: api.CodeNotPushed, Message: "Nothing was landed, because git's push " + outcome.How + "." + lastWords(outcome.Tail)}
	}
	l.Result.Remote = remote
	if site := l.Route.Remote.Site; l.request.Push && commitPages[site.Host] != "" {
		l.Result.URL = "https://" + site.Host + "/" + site.Path + commitPages[site.Host] + l.Merge.Result
	}
	return nil
}
