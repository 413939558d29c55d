package landing

import (
	"context"
	"strconv"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/sandbox"
	"github.com/reins/reins/internal/workspace"
)

// maxRounds is how often a landing merges and checks while others move the base.
const maxRounds = 3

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
		if err := l.git.Verify(ctx, l.Route, m.Tip, "since the commit"); err != nil {
			return err
		}
		if err := l.git.ScreenSecrets(ctx, m); err != nil || l.request.PR {
			return err
		}
		if l.confined {
			if err := l.git.ScreenSandboxed(ctx, l.Route, m, sandbox.IsSettings); err != nil {
				return err
			}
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
