package landing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/host/checks"
	"github.com/reins/reins/internal/host/folders"
	"github.com/reins/reins/internal/host/run"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/sandbox"
	"github.com/reins/reins/internal/workspace"
	wire "github.com/reins/reins/wire/link"
)

const (
	// maxRounds is how often a landing merges and checks while others move the base.
	maxRounds    = 3
	maxConflicts = 200
)

// state is a landing's progress, as it is saved.
type state struct {
	Route workspace.Route `json:"route"`
	Check checks.Plan     `json:"check"`
	Forge string          `json:"forge,omitempty"` // the program that opens the pull request

	Round  int              `json:"round,omitempty"`
	Merge  *workspace.Merge `json:"merge,omitempty"`
	Stage  stage            `json:"stage,omitempty"`
	Passed *api.CheckResult `json:"passed,omitempty"`

	Result api.Landing `json:"result"`
}

// stage is how far a round has got with its merge.
type stage int

const (
	merged    stage = iota
	updated         // the worktree has its files
	checked         // it is to be published, which a cancel no longer stops
	published       // the landing is done
)

// errAgain ends a round whose base has moved.
var errAgain = &api.Failure{
	Code: api.CodeBaseMoved, Message: "The base has moved during each of " + strconv.Itoa(maxRounds) + " checks, so nothing was landed. Land again.",
}

type lander struct {
	state
	job       job
	git       workspace.Landing
	request   link.Land
	sandboxed bool // the session's commands run in a sandbox
	confined  bool // it, or another that has worked in the worktree, is sandboxed
	endTurn   func()
}

func (l *lander) land(ctx context.Context) *api.Failure {
	if l.Route.Base == "" {
		if failure := l.begin(ctx); failure != nil {
			return failure
		}
	}
	if failure := l.commitTheRest(ctx); failure != nil {
		return failure
	}
	if failure := l.rounds(ctx); failure != nil {
		return failure
	}
	if l.request.PR {
		if failure := l.openPullRequest(ctx); failure != nil || l.Result.PullRequest.State != api.PullRequestMerged {
			return failure
		}
	}
	l.Result.Kept = l.release(ctx)
	return nil
}

func (l *lander) save(ctx context.Context) *api.Failure { return l.job.Save(ctx, l.state) }

// inGit runs a step of git's to its end even if the host is shutting down, since half of one would leave files half written.
func (l *lander) inGit(ctx context.Context, step func(context.Context) error) *api.Failure {
	if ctx.Err() != nil {
		return workspace.FailureOf(ctx.Err())
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), folders.ProvisionTime)
	defer cancel()
	err := step(ctx)
	if conflict, ok := errors.AsType[*workspace.Conflict](err); ok {
		l.Result.Conflicts, l.Result.Prompt = conflict.Files[:min(len(conflict.Files), maxConflicts)], conflictPrompt(conflict)
	} else if errors.Is(err, workspace.ErrMoved) {
		return errAgain
	}
	return workspace.FailureOf(err)
}

// begin refuses all that can be known before anything is changed.
func (l *lander) begin(ctx context.Context) *api.Failure {
	check, failure := l.job.admit(l.pushes(), l.request.Check)
	if failure = cmp.Or(l.job.Cancelled(), failure); failure != nil {
		return failure
	}
	failure = l.inGit(ctx, func(ctx context.Context) (err error) {
		l.Route, err = l.git.Inspect(ctx)
		return err
	})
	l.Check, l.Result.Branch, l.Result.Base = check, l.Route.Branch, l.Route.Base
	if failure != nil {
		return failure
	}
	if l.Route.Dirty {
		if failure := l.permit(ctx, run.Permission{Command: "git add --all && git commit"}); failure != nil {
			return failure
		}
	}
	if check.Command != "" {
		if failure := l.permit(ctx, run.Permission{Command: check.Command, Cwd: check.Cwd}); failure != nil {
			return failure
		}
	}
	if l.pushes() {
		if failure := l.admitPush(ctx); failure != nil {
			return failure
		}
	}
	return l.save(ctx)
}

// permit asks nobody, since the landing is the person's yes. A rule that denies holds.
func (l *lander) permit(ctx context.Context, p run.Permission) *api.Failure {
	p.Tool = string(api.JobLand)
	_, failure := l.job.Permit(ctx, p)
	return failure
}

func (l *lander) title() string {
	return cmp.Or(l.request.Title, "Work on "+l.git.Key)
}

func (l *lander) commitTheRest(ctx context.Context) *api.Failure {
	if !l.Route.Dirty {
		return nil
	}
	message := cmp.Or(l.request.Message, l.title())
	outcome, failure := l.job.Run(ctx, run.JobCommand{
		Name: "commit", Commits: true, Shown: "git add --all && git commit",
		// What was staged and then taken back leaves nothing to commit.
		Line: `git add --all && if git diff --cached --quiet --no-ext-diff && ! test -e "$(git rev-parse --git-path MERGE_HEAD)"; then :; ` +
			"else git commit --cleanup=whitespace -m " + text.ShellQuote(message) + "; fi",
	})
	switch {
	case failure != nil || outcome.Refused != nil:
		return cmp.Or(failure, outcome.Refused)
	case !outcome.Succeeded():
		l.Result.Prompt = "Your work cannot land, because committing it has failed. Mend the cause, and commit. Do not skip the hooks." + printed(outcome.Tail)
		return &api.Failure{Code: api.CodeCommitFailed, Message: "What was left could not be committed: git " + outcome.How + "." + lastWords(outcome.Tail)}
	}
	return nil
}

func (l *lander) rounds(ctx context.Context) *api.Failure {
	defer func() {
		if l.endTurn != nil {
			l.endTurn()
		}
	}()
	for resumed := l.Stage == checked; l.Stage != published; resumed = false {
		failure := l.round(ctx)
		if failure == nil {
			break
		}
		if resumed && !l.request.PR {
			_ = l.inGit(ctx, func(ctx context.Context) error { return l.git.Retreat(ctx, l.Route, *l.Merge) }) // it touches nobody's work
		}
		if failure != errAgain || l.Round+1 == maxRounds {
			return failure
		}
		l.Round, l.Merge, l.Stage, l.Passed = l.Round+1, nil, merged, nil
		if failure := l.save(ctx); failure != nil {
			return failure
		}
	}
	return nil
}

func (l *lander) round(ctx context.Context) *api.Failure {
	if l.Stage < checked {
		if failure := l.takeTurn(ctx); failure != nil {
			return failure
		}
	}
	if l.Merge == nil {
		if failure := l.merge(ctx); failure != nil {
			return failure
		}
	}
	for _, step := range []func(context.Context) *api.Failure{l.update, l.check, l.publish}[l.Stage:] {
		if failure := step(ctx); failure != nil {
			return failure
		}
		l.Stage++
		if failure := l.save(ctx); failure != nil {
			return failure
		}
	}
	return nil
}

// name tells a round's command from that of the others.
func (l *lander) name(command string) string { return command + "-" + strconv.Itoa(l.Round) }

var turns sync.Map // by repository, a channel with room for one

// takeTurn only saves checks that would be wasted. What keeps the base safe is that it moves from one commit alone.
func (l *lander) takeTurn(ctx context.Context) *api.Failure {
	if failure := l.job.Cancelled(); failure != nil || l.endTurn != nil {
		return failure
	}
	stored, _ := turns.LoadOrStore(l.git.Repository, make(chan struct{}, 1))
	turn := stored.(chan struct{})
	select {
	case turn <- struct{}{}:
	default:
		if failure := l.job.Notice(ctx, api.LevelInfo, "landing_waits", "Another landing in this repository goes first."); failure != nil {
			return failure
		}
		select {
		case turn <- struct{}{}:
		case <-l.job.WhenCancelled():
			return l.job.Cancelled()
		case <-ctx.Done():
			return workspace.FailureOf(ctx.Err())
		}
	}
	l.endTurn = func() { <-turn }
	return nil
}

func (l *lander) merge(ctx context.Context) *api.Failure {
	o := workspace.MergeOptions{Squash: l.request.Squash, Message: l.request.Message, Title: l.title(), Unsigned: l.request.Guest}
	if l.request.Resolve && l.sandboxed {
		o.Unwritable = sandbox.IsSettings
	}
	if l.pushes() {
		if o.Onto = workspace.OntoNewer; l.request.PR {
			o.Onto = workspace.OntoRemote
		}
		if failure := l.fetch(ctx); failure != nil {
			return failure
		}
	}
	var m workspace.Merge
	if failure := l.inGit(ctx, func(ctx context.Context) (err error) {
		if m, err = l.git.Merge(ctx, l.Route, o); err != nil {
			return err
		}
		if err := l.git.Verify(ctx, l.Route, m.Tip, "since the commit"); err != nil || l.request.PR {
			return err
		}
		return l.git.MayMoveBase(ctx, l.Route, m)
	}); failure != nil {
		return failure
	}
	l.Merge = &m
	return l.save(ctx)
}

func (l *lander) update(ctx context.Context) *api.Failure {
	return l.inGit(ctx, func(ctx context.Context) error {
		if err := l.git.Update(ctx, l.Route, *l.Merge); err != nil {
			return err
		}
		return l.git.Verify(ctx, l.Route, l.Merge.Updated, "as it was brought up to date")
	})
}

func (l *lander) check(ctx context.Context) *api.Failure {
	if l.Check.Command == "" || l.Merge.Empty {
		return l.job.Cancelled()
	}
	plan := l.Check
	plan.Tree = l.Merge.Tree
	result, output, failure := l.job.check(ctx, l.name("check"), plan)
	if failure != nil && failure.Code == api.CodeCheckFailed {
		l.Result.Prompt = fmt.Sprintf("Your work cannot land, because the check `%s` fails on it. Your branch has been brought up to date with %s. "+
			"Mend the cause, and commit. Do not weaken the check.%s", plan.Command, l.Route.Base, printed(output))
		return &api.Failure{Code: failure.Code, Message: failure.Message + " Nothing was landed."}
	} else if failure != nil {
		return failure
	}
	l.Passed = result
	return cmp.Or(l.job.Cancelled(), l.inGit(ctx, func(ctx context.Context) error {
		if err := l.git.Verify(ctx, l.Route, l.Merge.Updated, "during the check"); err != nil || !l.request.Push {
			return err
		}
		return l.git.MayMoveBase(ctx, l.Route, *l.Merge) // a push cannot be taken back
	}))
}

func (l *lander) publish(ctx context.Context) *api.Failure {
	if l.pushes() {
		if failure := l.push(ctx); failure != nil {
			return failure
		}
	}
	if !l.request.PR {
		failure := l.inGit(ctx, func(ctx context.Context) error { return l.git.MoveBase(ctx, l.Route, *l.Merge) })
		switch {
		case failure == nil:
		case !l.request.Push || ctx.Err() != nil:
			return failure
		case failure == errAgain:
			l.Result.Behind = &api.Failure{Code: api.CodeBaseMoved, Message: "It has got another commit meanwhile."}
		default:
			l.Result.Behind = failure
		}
	}
	l.Result.Commit, l.Result.Empty = l.Merge.Result, l.Merge.Empty
	return nil
}

// release returns why the worktree stays, if it does.
func (l *lander) release(ctx context.Context) *api.Failure {
	ask := wire.Release{WorkspaceKey: &l.git.Key, DeleteBranch: true}
	if failure := cmp.Or(l.job.Cancelled(), l.inGit(ctx, func(ctx context.Context) error {
		_, err := l.git.MayRelease(ctx, ask)
		return err
	})); failure != nil {
		return failure
	}
	if workspace.Locate(l.git.Top()).Worktree == l.git.Top() { // else a release was cut off
		if failure := l.job.tearDown(ctx); failure != nil {
			return failure
		}
	}
	return l.inGit(ctx, func(ctx context.Context) error {
		released, err := l.git.Release(ctx, ask)
		l.Result.Released, l.Result.Trash = err == nil, released.Trash
		return err
	})
}

func conflictPrompt(c *workspace.Conflict) string {
	files := text.Line(strings.Join(c.Files, ", "), 2000)
	if c.Begun {
		return "Your work cannot land, because a merge has left conflicts in: " + files +
			". Resolve them so that both sides' changes are kept, see that the tests pass, and commit."
	}
	return fmt.Sprintf("Your work cannot land, because your branch conflicts with %s in: %s. Run `git merge %s`, resolve the conflicts "+
		"so that both sides' changes are kept, see that the tests pass, and commit the merge. Do not rebase or push.", c.With, files, word(c.With))
}

func printed(output string) string {
	if output = strings.TrimSpace(text.Tail(output, 4<<10)); output == "" {
		return ""
	}
	return "\n\nThe end of its output:\n" + output
}

// lastWords is for a failure, which is shown where the log is not.
func lastWords(output string) string {
	if output = text.Line(text.Tail(strings.TrimSpace(output), 400), 400); output == "" {
		return ""
	}
	return " It said: " + output
}

// word quotes only what needs it, so that the log and the policy see a command as people type it.
func word(s string) string {
	if s == "" || strings.Trim(s, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%") != "" {
		return text.ShellQuote(s)
	}
	return s
}

func line(words ...string) string {
	quoted := make([]string, len(words))
	for i, w := range words {
		quoted[i] = word(w)
	}
	return strings.Join(quoted, " ")
}
