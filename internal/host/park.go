package host

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/agent/claude/transcript"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/mesh"
	wire "github.com/reins/reins/wire/link"
)

// A parked run has no process, but keeps its lane, its seat and its folder. It acts on
// no command: the first that wants an agent ends it, and the hub gives all that it did not
// take to a new run. So a command that races with the parking goes the way of any other.

// parkedFile is in a parked run's folder. [EndAgents] stops the run by removing it.
const parkedFile = "parked"

// idle reports whether nothing is under way, or waits, that the end of the process would lose.
func (r *run) idle() bool {
	cp := &r.cp
	return !r.plain && cp.Terminal == nil && !cp.Ending && r.step.Abort == nil && r.driver.Idle() &&
		len(cp.Queue)+len(cp.Mail) == 0 && cp.Settings == api.Settings{} && cp.BudgetAsk == nil
}

// parkIfDue makes the next commit stop an agent that has been idle for long enough.
func (r *run) parkIfDue(unread bool) {
	s, after := &r.step, r.host.Config.Host.ParkAfter.Or(home.DefaultParkAfter)
	switch {
	case after == 0 || !r.idle():
		r.parkAt = time.Time{}
	case r.parkAt.IsZero() || unread || s.command || len(s.Reports) > 0:
		r.parkAt = s.Now.Add(after)
	case !s.Now.Before(r.parkAt):
		r.parkAt = s.Now.Add(after)
		if why := r.mustStay(); why != "" {
			r.host.Log.Debug("an idle agent is not parked", "session", r.session(), "cause", why)
		} else if err := os.WriteFile(filepath.Join(r.dir, parkedFile), nil, 0o600); err == nil {
			r.cp.Parking, s.command = true, true
			r.end(nil)
		}
	}
}

// mustStay names what only the machine can show to be in the way, if anything is.
func (r *run) mustStay() string {
	if r.hasStrays() {
		return "it has left a process running"
	}
	if r.cp.Protocol != claude.Name {
		return ""
	}
	// A resume restores schedules from the transcript, so this process may have some that it never made.
	switch scheduled, err := transcript.Home(r.claudeFolder()).Scheduled(r.cp.Conversation, r.step.Now); {
	case err != nil:
		return fmt.Sprint("its conversation could not be resumed: ", err)
	case scheduled:
		return "it has scheduled work for itself"
	}
	return ""
}

// parked records that the agent has gone as planned.
func (r *run) parked() error {
	r.cp.Parked = true
	r.step.Report(agent.Report{Facts: &agent.Facts{Parked: true}})
	return r.commit()
}

// rouses reports whether a parked run must end for a command.
func rouses(command wire.Payload) bool {
	mail, ok := command.(*link.Mail)
	return !ok || slices.ContainsFunc(mail.Letters, func(l mesh.Letter) bool { return l.Wakes })
}

// staysParked is safe for any goroutine.
func (r *run) staysParked() bool {
	_, err := os.Stat(filepath.Join(r.dir, parkedFile))
	return err == nil && !r.disowned.Load()
}

// rest holds a parked run until it is wanted or stopped, and then ends it.
func (r *run) rest(ctx context.Context) error {
	r.driver = nil
	if err := r.waitWhile(ctx, func() bool { return !r.cp.Roused && r.staysParked() }); err != nil {
		return err
	}
	r.begin()
	r.cp.Parked = r.staysParked()
	return r.finish(ctx, nil)
}
