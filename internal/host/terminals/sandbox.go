package terminals

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/host/launch"
	"github.com/reins/reins/internal/host/run"
	"github.com/reins/reins/internal/terminal/control"
)

// errSandboxRequired refuses a terminal whose agent is in the open.
var errSandboxRequired = errors.New(`this host has sandbox = "always", so an agent outside a sandbox cannot be a session (` +
	api.CodeSandboxRequired + "); start it with `reins claude` or `reins codex`, of the same version as the host")

// answerSandbox takes the operations of a command that runs its agent in a sandbox.
func (s *Socket) answerSandbox(ctx context.Context, call control.Call) (reply control.SandboxReply) {
	var request control.SandboxRequest
	err := json.Unmarshal(call.Event, &request)
	switch {
	case err != nil:
	case call.Op == control.OpClose:
		reply.Remarks, err = s.close(ctx, call)
	case call.Op == control.OpPrepare:
		reply, err = s.prepare(ctx, call, request)
	default:
		var spec launch.Spec
		spec, err = s.decide(call.From, request)
		reply.Sandboxed = spec.Launch.Sandboxed
	}
	reply.Result = resultOf(nil, err)
	return reply
}

func refusalOf(failure *api.Failure) error {
	if failure == nil {
		return nil
	}
	return fmt.Errorf("%s (%s)", failure.Message, failure.Code)
}

func (s *Socket) decide(from control.From, request control.SandboxRequest) (launch.Spec, error) {
	if _, err := s.folderOf(from); err != nil {
		return launch.Spec{}, err
	}
	spec, failure := s.Launcher.CheckTerminal(from, request)
	if failure != nil || !spec.Launch.Sandboxed || from.Resumes == "" {
		return spec, refusalOf(failure)
	}
	// In a sandbox, the agent cannot see for itself that another has the conversation open. This host's own make way.
	return spec, refusalOf(run.Writers{Runs: s.Runs}.InUseElsewhere(spec.Program, spec.Home.In(s.Folders.Machine), from.Resumes))
}

func (s *Socket) prepare(ctx context.Context, call control.Call, request control.SandboxRequest) (reply control.SandboxReply, err error) {
	request.Sandboxed = true
	spec, err := s.decide(call.From, request)
	if err != nil {
		return reply, err
	}
	id := call.From.Run
	spec.Dir, spec.Member = s.Launcher.Home.RunDir(id), call.From.Member
	if _, err := os.Lstat(spec.Dir); err == nil || !ids.Valid(id) {
		return reply, fmt.Errorf("%.40q is not the id of a new run", id)
	}
	defer s.Runs.RemoveUnlessAdded(id)
	reply, failure := s.Launcher.PrepareTerminal(ctx, spec, call.Process, request)
	return reply, refusalOf(failure)
}

// confine fills in a new run's checkpoint from what the host itself has prepared for its terminal, or refuses one that may not be in the open.
func (s *Socket) confine(id string, cp *run.Checkpoint, from control.From, p proc.ID) error {
	if !from.Sandboxed {
		return s.permitOpen(from)
	}
	t, err := launch.TerminalIn(s.Launcher.Home.RunDir(id))
	if err != nil || t.Owner != p || t.Agent != cp.Agent || t.Cwd != cp.Cwd {
		return errors.New("the host has made no sandbox for this terminal")
	}
	cp.Session, cp.Home, cp.Confinement = t.Session, t.Home, t.Confinement
	return nil
}

// permitOpen says whether a terminal may do without a sandbox.
func (s *Socket) permitOpen(from control.From) error {
	if s.Launcher.Sandboxes.Always() {
		return errSandboxRequired
	} else if _, marked := s.Launcher.Sandboxes.Marked(from.Resumes); marked {
		return errors.New(staysSandboxed(from.Agent, from.Resumes))
	}
	return nil
}

// staysSandboxed tells a person why they cannot have a conversation in the open.
func staysSandboxed(agent, conversation string) string {
	resume := map[string]string{"claude": "--resume", "codex": "resume"}[agent]
	return fmt.Sprintf("This conversation has been in a sandbox, and stays in one. Open it with `reins %s --sandboxed %s %s`.",
		agent, resume, conversation)
}

// close returns once the run of a terminal whose agent has exited is over, and its commits are out.
func (s *Socket) close(ctx context.Context, call control.Call) (remarks []string, err error) {
	r := s.Runs.Get(call.From.Run)
	if r == nil || r.TerminalProcess != call.Process {
		return nil, nil
	}
	last := make(chan []string, 1)
	if _, err := r.Do(ctx, func(w *run.Worker) { w.Process.(leaver).leave(last) }); err != nil {
		return nil, err
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-r.Ended():
	}
	select {
	case remarks = <-last:
	default: // it was over already
	}
	return remarks, nil
}
