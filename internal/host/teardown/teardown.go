// Package teardown runs a repository's teardown in a worktree that is about to be released.
// It runs what agents have written, so it gets a sandbox if any of them had one.
package teardown

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/host/folders"
	"github.com/reins/reins/internal/host/launch"
	"github.com/reins/reins/internal/host/mask"
	"github.com/reins/reins/internal/keeper"
)

// Name is the command's, in .reins.toml and for the gate.
const Name = "teardown"

const (
	// releaseTime is what it gets of a release, whose caller waits.
	releaseTime = 45 * time.Second
	tailBytes   = 4 << 10
)

// Plan is a teardown that may run. It has no command if the repository names none.
type Plan struct {
	Command   string
	Sandboxed bool
	halfSetUp bool // then it may well fail on what is missing
}

// Choose returns that of the worktree at top. With sandboxed, it is in a sandbox whoever has worked there.
func Choose(f *folders.Folders, top string, sandboxed bool) (Plan, *api.Failure) {
	commands, failure := f.Commands(top)
	if failure != nil || commands.Teardown == "" {
		return Plan{}, failure
	}
	spot, _ := f.Worktrees().Find(top)
	_, done := os.Lstat(f.SetupMark(top))
	plan := Plan{Command: commands.Teardown, Sandboxed: sandboxed || f.Sandboxes.Always || spot.WasSandboxed(spot.Key), halfSetUp: done == nil}
	return plan, f.MayRun(top, Name, plan.Sandboxed)
}

// Outcome returns why the worktree has to stay, if it does.
func (p Plan) Outcome(exit launch.Exit, output string) *api.Failure {
	if exit.Code == 0 || p.halfSetUp {
		return nil
	}
	message := "The teardown `" + text.Line(p.Command, 200) + "` " + exit.How + "."
	if output = strings.TrimSpace(output); output != "" {
		message += " It said: " + text.Line(text.Tail(output, 400), 400)
	}
	return &api.Failure{Code: api.CodeTeardownFailed, Message: message}
}

// AtRelease runs the teardowns that no session can: those of a release by force, or of a worktree whose last session has gone.
type AtRelease struct {
	Launcher *launch.Launcher

	running sync.Map // by worktree
}

// IsNamedFor reports whether the worktree's repository names a teardown, or cannot say.
func (r *AtRelease) IsNamedFor(top string) bool {
	commands, failure := r.Launcher.Folders.Commands(top)
	return failure != nil || commands.Teardown != ""
}

// Run returns the command with the end of its output, and the gate's verdict for the audit. They are empty if there is no teardown.
func (r *AtRelease) Run(ctx context.Context, top string, sandboxed bool) (output string, _ *agent.Judged, _ *api.Failure) {
	plan, failure := Choose(r.Launcher.Folders, top, sandboxed)
	if failure != nil || plan.Command == "" {
		return "", nil, failure
	}
	confinement := api.Confinement{Sandboxed: plan.Sandboxed}
	call := gate.Call{Tool: Name, Kind: string(api.ToolShell), Command: plan.Command, Cwd: top, Workspace: top, Confinement: confinement}
	verdict := r.Launcher.Rules.Gate().Judge(call)
	judged := &agent.Judged{At: time.Now().UTC(), Call: call, Verdict: api.Verdict(verdict)}
	if verdict.Action == gate.Deny {
		return "", judged, &api.Failure{
			Code: api.CodeCommandDenied, Message: "The policy denies the teardown `" + text.Line(plan.Command, 200) + "`. " + verdict.Reason,
		}
	}
	output, failure = r.run(ctx, top, plan)
	return output, judged, failure
}

func (r *AtRelease) run(ctx context.Context, top string, plan Plan) (output string, _ *api.Failure) {
	l, f := r.Launcher, r.Launcher.Folders
	if _, twice := r.running.LoadOrStore(top, true); twice {
		return "", &api.Failure{Code: api.CodeWorktreeInUse, Message: "Another release is running its teardown."}
	}
	defer r.running.Delete(top)

	sum := sha256.Sum256([]byte(top))
	dir := l.Home.Path("teardowns", fmt.Sprintf("teardown-%x", sum[:8]))
	r.clear(ctx, dir) // a host that was killed leaves its last one
	defer r.clear(ctx, dir)
	spot, _ := f.Worktrees().Find(top)
	secrets := mask.HostSecrets(f.Machine)
	exit, err := l.Run(ctx, launch.Command{
		Dir: dir, Cwd: top, Line: plan.Command, Env: []string{"REINS_CHECKOUT=" + spot.Repository, "REINS_WORKTREE=" + spot.Key},
		Deadline: time.Now().Add(releaseTime), Confinement: api.Confinement{Sandboxed: plan.Sandboxed}, Session: Name,
	}, keeper.Cursor{}, func(batch []byte, _ keeper.Cursor) error {
		output = text.Tail(output+secrets.Mask(strings.ToValidUTF8(string(batch), "\uFFFD")), tailBytes)
		return nil
	})
	if err != nil {
		exit = launch.Exit{Code: -1, How: "could not be followed: " + err.Error()}
	}
	return "$ " + plan.Command + "\n" + output, plan.Outcome(exit, output)
}

func (r *AtRelease) clear(ctx context.Context, dir string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	if _, absent := os.Lstat(dir); absent != nil || r.Launcher.End(ctx, dir) != nil {
		return
	}
	box := r.Launcher.Sandboxes.Of(dir)
	box.Sweep()
	box.Close()
	r.Launcher.RemoveCommand(ctx, dir, false)
}
