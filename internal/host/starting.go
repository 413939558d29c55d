package host

import (
	"context"
	"fmt"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/keeper"
)

const (
	firstStartTime  = time.Minute      // generous, as an agent may wait for its MCP servers
	secondStartTime = 2 * time.Minute  // OpenCode may first wait out, for a minute, a lock that the one before it held
	junkTime        = 20 * time.Second // what is left of either once the agent has printed something other than its protocol
)

// try is how far the start of an agent that may hang has got. It is empty for other agents, and once
// the first process is ready. A second one repeats nothing, as prompts wait on the host until then.
type try string

const (
	tryFirst  try = "first"  // the command that started it is still held
	tryHung   try = "hung"   // the first process is being replaced
	trySecond try = "second" // and last
)

func (r *run) starting() bool { return !r.driver.Ready() && !r.cp.Ending && !r.bridged() }

func (r *run) replacing() bool { return r.cp.Try == tryHung && !r.cp.Ending }

func (r *run) startTime() time.Duration {
	if r.cp.Try == trySecond {
		return secondStartTime
	}
	return firstStartTime
}

// launched lets go of the command that started the agent, unless it may be needed again.
func (r *run) launched() {
	if r.cp.Try == tryHung {
		r.cp.Try = trySecond
	}
	if r.cp.Try != tryFirst {
		r.step.drop = append(r.step.drop, startSeq)
	}
}

// watchStart gives up on a process that is not ready in time.
func (r *run) watchStart() {
	switch {
	case r.cp.Try == tryFirst && r.driver.Ready():
		r.cp.Try = ""
		r.step.drop = append(r.step.drop, startSeq)
	case !r.starting() || r.step.Now.Before(r.startBy):
	case r.cp.Junk > 0:
		r.step.End(agent.CodeAgentProtocol, r.junkAdvice())
	case r.cp.Try == tryFirst && !r.cp.Stopping:
		r.cp.Try = tryHung
		r.step.Notice(api.LevelWarning, agent.NoticeStartedAgain, fmt.Sprintf("The agent did not answer within %s of starting, so it is started once more.", r.startTime()))
	default:
		r.step.End(agent.CodeStartTimedOut, fmt.Sprintf("The agent did not answer within %s of starting. Check that `%s` works on the host.", r.startTime(), r.cp.Agent))
	}
}

// discard ends the process that hung, and leaves the run as it was before that was spawned.
func (r *run) discard(ctx context.Context) error {
	if err := keeper.Reset(ctx, r.dir); err != nil {
		return err
	}
	r.cp.Driver, r.cp.Journal, r.cp.Stderr = nil, keeper.Cursor{}, ""
	r.step.written = r.cp.LastWrite // none is for the next process
	r.step.command = true           // synced, or a crash could discard that one too
	return r.commit()
}
