package ledger

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
)

// A session that waits for room on a host has no run. Its prompts and jobs are stored as for any session between two runs,
// and one transaction takes it out of the queue and makes its run. So it starts once, whatever is killed.

// takesMore reports whether a host has a place free this moment. Unlike [hasRoom], it does not count on a run that is still stopping.
func takesMore(host *store.Host) bool {
	return host.MaxSessions <= 0 || host.Sessions < host.MaxSessions
}

func isReady(host *store.Host) bool {
	return host.Online && host.RevokedAt == nil && !host.Held && host.Trouble == nil && !Now().Before(host.RestsUntil)
}

// shutdownTime is about how long `reins down` may take from the end of one agent to that of the host.
const shutdownTime = 15 * time.Second

// restHost follows the end of an agent that nobody here has asked for, and that is no failure. That is
// how `reins down` begins, and the next task in the queue would start only to be cut off.
func (rw *rows) restHost() {
	if host, err := rw.tx.Host(rw.s.Host); rw.found(err) && host.MaxSessions > 0 {
		host.RestsUntil = rw.now.Add(shutdownTime)
		rw.tx.SaveHost(host)
	}
}

// startsAtOnce reports whether work for a host need not wait: not for room, and not behind other work.
func startsAtOnce(tx *store.Tx, host *store.Host) bool {
	_, err := tx.NextWaiting(host.ID)
	if !errors.Is(err, store.ErrNotFound) {
		tx.Fail(err)
		return false
	}
	return takesMore(host)
}

// placesFor returns all the places where a session that queues could run. The first is where it can start at once, if it can.
func placesFor(tx *store.Tx, req api.NewSession, at Placement, by Starter) (first Placement, others []store.Place, err error) {
	type option struct {
		at    Placement
		place store.Place
		load  int
	}
	var options []option
	for _, at := range append([]Placement{at}, at.Or...) {
		host, hostErr := tx.Host(at.Host)
		if hostErr != nil {
			return first, nil, hostErr
		}
		confined, unfit := Confine(host, req.Confinement, by.Guest)
		if unfit = cmp.Or(checkOpen(host), checkQueues(host), unfit, checkAgent(req, at.Capabilities)); unfit != nil {
			err = cmp.Or(err, unfit)
			continue
		}
		o := option{at, store.Place{Host: at.Host, Agent: at.Agent, Cwd: at.Cwd, Confinement: confined.Confinement, Guest: confined.Guest}, everything}
		if isReady(host) && startsAtOnce(tx, host) {
			o.load = host.Sessions
		}
		options = append(options, o)
	}
	if len(options) == 0 {
		return first, nil, err
	}
	slices.SortStableFunc(options, func(a, b option) int { return cmp.Compare(a.load, b.load) })
	if n, err := tx.CountWaiting(); err != nil {
		return first, nil, err
	} else if n >= api.MaxWaiting && options[0].load == everything {
		return first, nil, problem.New(api.CodeQueueFull, "%d sessions wait already, which is the limit. `reins queue` shows what holds them up.", n)
	}
	for _, o := range options[1:] {
		if req.Mesh == nil { // a member joins on one host
			others = append(others, o.place)
		}
	}
	return options[0].at, others, nil
}

// checkOpen refuses a host that no waiting would open.
func checkOpen(host *store.Host) error {
	switch {
	case host.RevokedAt != nil:
		return Revoked(host)
	case host.Held:
		return Held(host)
	}
	return nil
}

// checkQueues refuses a host that ends no run when it is asked to, and whose limits on a start only show as it is made.
func checkQueues(host *store.Host) error {
	if host.Plain {
		return NeedFeature(host, link.FeaturePark, "take work from the queue")
	}
	return nil
}

func checkAgent(req api.NewSession, c *api.Capabilities) error {
	launch := agent.Launch{Settings: req.Settings, SystemPrompt: req.SystemPrompt, AppendSystemPrompt: req.AppendSystemPrompt, Schema: req.Schema}
	return cmp.Or(problem.Of(agent.Check(c, launch)), checkLimits(req.Limits, c))
}

// mustWait reports whether the session's next run has to queue. One that does so by choice also waits for a host that is away.
func (rw *rows) mustWait() bool {
	host, err := rw.tx.Host(rw.s.Host)
	return rw.found(err) && (!startsAtOnce(rw.tx, host) || rw.s.Queue && !isReady(host))
}

// startOrWait starts a run, or has the session wait for one.
func (life lifecycle) startOrWait() {
	switch {
	case life.s.Waiting != nil:
	case life.mustWait():
		life.wait()
	default:
		life.startRun()
	}
}

func (life lifecycle) wait() {
	s := life.s
	s.State, s.Failure, s.Stopped = api.StateEnded, nil, false
	life.waitFor(life.now)
	life.log(notice(api.LevelInfo, "queued", "The session waits for room on "+strings.Join(s.Waiting.Hosts, " or ")+"."))
}

// waitFor puts the session in line for its host, and for its other places.
func (rw *rows) waitFor(since time.Time) {
	hosts := []string{rw.s.Host}
	for _, place := range rw.s.Places {
		hosts = append(hosts, place.Host)
	}
	rw.s.Waiting = &api.Waiting{Since: since}
	for _, id := range hosts {
		if host, err := rw.tx.Host(id); rw.found(err) {
			rw.s.Waiting.Hosts = append(rw.s.Waiting.Hosts, host.Name)
		}
	}
	rw.tx.SetWaiting(rw.s, hosts)
}

func (rw *rows) leaveQueue() {
	rw.s.Waiting = nil
	rw.tx.SetWaiting(rw.s, nil)
}

// moveTo gives a session that has never started to another of its places.
func (rw *rows) moveTo(host *store.Host) {
	s := rw.s
	i := slices.IndexFunc(s.Places, func(p store.Place) bool { return p.Host == host.ID })
	if i < 0 {
		return
	}
	place := s.Places[i]
	s.Places = slices.Delete(s.Places, i, i+1)
	s.Host, s.Agent, s.Cwd, s.Confinement, s.Guest, s.Capabilities = host.ID, place.Agent, place.Cwd, place.Confinement, place.Guest, nil
	if offered, ok := host.Capabilities[s.Agent]; ok {
		s.Capabilities = &offered
	}
	if s.Worktree != "" {
		s.WorktreeOf = s.Cwd
	}
	rw.tx.SaveSessionHost(s)
}

// admit starts a session that has waited, and gives its run all that was stored for it.
func (life lifecycle) admit(host *store.Host) {
	s := life.s
	life.leaveQueue()
	life.moveTo(host)
	if s.Run == "" {
		s.State = api.StateSpawning // as any new session is, or its log would read as resumed
		// The host may have become guarded meanwhile. A refusal follows if it cannot confine the run.
		c, _ := Confine(host, s.Confinement, s.Steered)
		s.Sandboxed, s.Guest = s.Sandboxed || c.Sandboxed, s.Guest || c.Guest
	}
	failure := s.Failure // that of a resume which had nothing to carry on
	life.startRun()
	s.Failure = failure
	life.dispatchAll()
	for _, p := range life.prompts.inLine() {
		if !p.Held {
			life.prompts.sendWithHeld(p, life.prompts.TextOf(p))
		}
	}
	life.prompts.releaseHeld()
}

// dropWaiting takes a session out of the queue, with all that it waited to do.
func (life lifecycle) dropWaiting(why string) {
	life.leaveQueue()
	life.jobs().dropUnsent()
	for _, p := range life.prompts.Queued() {
		life.prompts.Settle(p, api.PromptFailed, why)
	}
}

// cancelWaiting reports whether the session was in the queue. It counts as not finished, so that no script takes it for done.
func (life lifecycle) cancelWaiting() bool {
	if life.s.Waiting == nil {
		return false
	}
	const why = "It was cancelled while it waited in the queue."
	life.dropWaiting(why)
	life.s.Stopped, life.s.Failure = true, &api.Failure{Code: api.CodeQueueCancelled, Message: why + " Send a prompt to queue it again."}
	return true
}

// loseHost goes on waiting for the session's other places, or fails it if it has none.
func (life lifecycle) loseHost(host *store.Host) {
	s := life.s
	s.Places = slices.DeleteFunc(s.Places, func(p store.Place) bool { return p.Host == host.ID })
	if s.Host == host.ID && len(s.Places) == 0 {
		why := "The host " + host.Name + " was revoked while the session waited for it."
		life.dropWaiting(why)
		life.fail(&api.Failure{Code: api.CodeHostRevoked, Message: why})
		return
	}
	if s.Host == host.ID {
		if other, err := life.tx.Host(s.Places[0].Host); life.found(err) {
			life.moveTo(other)
		}
	}
	life.waitFor(s.Waiting.Since)
}
