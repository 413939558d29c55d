package run

import (
	"context"
	"fmt"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/host/rules"
	"github.com/reins/reins/internal/link"
)

// StartSeq is the place of the command that starts a run, in its lane.
const StartSeq = 1

const (
	firstStartTime  = time.Minute      // generous, as an agent may wait for its MCP servers
	secondStartTime = 2 * time.Minute  // OpenCode may first wait out, for a minute, a lock that the one before it held
	junkTime        = 20 * time.Second // what is left of either once the agent has printed something other than its protocol
	maxJunk         = 100              // such lines in a row
)

type startupState struct {
	Try  try `json:"try,omitempty"`
	Junk int `json:"junk,omitempty"` // lines in a row that were no messages
}

// try is how far the start of an agent that may hang has got. It is empty for other agents, and once
// the first process is ready. A second one repeats nothing, as prompts wait on the host until then.
type try string

const (
	tryFirst  try = "first"  // the command that started it is still kept
	tryHung   try = "hung"   // the first process is being replaced
	trySecond try = "second" // and last
)

// startup gives up on a process that does not come to speak its protocol, or stops speaking it.
type startup struct {
	*startupState
	cp      *Checkpoint
	step    *Step
	agent   *Agent
	readyBy time.Time
}

func (s *startup) waiting() bool { return !s.agent.ready() && !s.cp.IsEnding() }

func (s *startup) replacing() bool { return s.Try == tryHung && !s.cp.IsEnding() }

func (s *startup) patience() time.Duration {
	if s.Try == trySecond {
		return secondStartTime
	}
	return firstStartTime
}

func (s *startup) restartClock() { s.readyBy = time.Now().Add(s.patience()) }

func (s *startup) due() time.Time {
	if !s.waiting() {
		return time.Time{}
	}
	return s.readyBy
}

// launched lets go of the command that started the agent, unless it may be needed again.
func (s *startup) launched(mayHang bool) {
	switch {
	case s.Try == tryHung:
		s.Try = trySecond
	case s.Try == "" && mayHang:
		s.Try = tryFirst
	}
	if s.Try != tryFirst {
		s.step.Drop(StartSeq)
	}
}

// sawLine passes over a stray line that is no message, but not a stream of them.
func (s *startup) sawLine(isMessage bool) {
	if isMessage {
		if s.Junk > 0 && !s.agent.ready() {
			s.restartClock()
		}
		s.Junk = 0
		return
	}
	s.Junk++
	if s.Junk == maxJunk {
		s.endForJunk()
	}
	s.readyBy = earliest(s.readyBy, s.step.Now.Add(junkTime))
}

func (s *startup) endForJunk() {
	s.step.End(agent.CodeAgentProtocol, fmt.Sprintf(
		"The agent prints text that is not its protocol, as the log's raw events show. Check how the host starts `%s`.", s.cp.Agent))
}

// tick replaces or ends a process that is not ready in time.
func (s *startup) tick() {
	switch {
	case s.Try == tryFirst && s.agent.ready():
		s.Try = ""
		s.step.Drop(StartSeq)
	case !s.waiting() || s.step.Now.Before(s.readyBy):
	case s.Junk > 0:
		s.endForJunk()
	case s.Try == tryFirst && s.cp.Phase() != Stopping:
		s.Try = tryHung
		s.step.Notice(api.LevelWarning, agent.NoticeStartedAgain, fmt.Sprintf(
			"The agent did not answer within %s of starting, so it is started once more.", s.patience()))
	default:
		s.step.End(agent.CodeStartTimedOut, fmt.Sprintf(
			"The agent did not answer within %s of starting. Check that `%s` works on the host.", s.patience(), s.cp.Agent))
	}
}

// LoadStart reads the command that the run was added with.
func (w *Worker) LoadStart(payload any) error { return w.Turns.kept.load(StartSeq, payload) }

// Launch starts the agent, or returns why not. The caller commits.
func (w *Worker) Launch(ctx context.Context, start *link.Start) *api.Failure {
	launcher, cp := w.Env.Launcher, w.State
	spec, failure := launcher.Check(start.Agent, start.Cwd, start.Launch)
	if failure == nil { // again, as a symlink may have changed since the folder was made ready
		failure = w.Env.Folders.CheckUnder(spec.Cwd, start.Worktree, start.Under)
	}
	if failure != nil {
		return failure
	}
	p := spec.Program
	cp.Protocol, cp.Cwd, cp.Workspace = p.Protocol, spec.Cwd, rules.WorkspaceOf(w.Env.Folders.Machine, spec.Cwd)
	cp.Confinement = spec.Launch.Confinement
	if spec.Path, failure = launcher.Programs.Find(p); failure != nil {
		return failure
	}
	resumes := resumed(start)
	if resumes != "" && !w.Run.Keeper.Alive() { // else the process that has it open is this run's own
		if failure := w.Conversation.inUse(resumes, proc.ID{}); failure != nil {
			return failure
		}
	}
	spec.Session, spec.Dir, spec.Home, spec.Member, spec.Hooks = cp.Session, w.Run.Dir, cp.Home, cp.Member, w.Hooks
	spec.Again = start.Woken || w.startup.replacing()
	driver, failure := launcher.Start(ctx, spec, &w.Step.Output)
	if failure != nil {
		return failure
	}
	w.Agent.SetPiped(driver)
	w.Sandbox.Announce()
	if !start.Launch.Fork {
		cp.Conversation = resumes
	}
	if recaller, ok := driver.(agent.Recaller); ok && cp.Conversation != "" {
		recaller.CatchUp(cp.Tip, &w.Step.Output)
	}
	w.startup.launched(p.MayHang)
	return nil
}

// resumed returns the conversation that a start goes on writing to, or "".
func resumed(start *link.Start) string {
	if start.Launch.Fork {
		return ""
	}
	return start.Launch.Resume
}
