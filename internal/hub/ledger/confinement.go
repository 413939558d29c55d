package ledger

import (
	"cmp"
	"errors"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
)

// A host passes over members that it does not know, so one without a sandbox would run a sandboxed start in the open.
// The hub therefore sends a confined start only to a host that has said that it can keep to it.

// Confined is how a new session runs on a host.
type Confined struct {
	api.Confinement
	Guest bool // see [agent.Launch]
}

// Confine returns what becomes of a wish on a host, or why the session cannot run there. byGuest says that no admin asks.
func Confine(host *store.Host, wanted api.Confinement, byGuest bool) (Confined, error) {
	for _, dir := range wanted.AddDirs {
		if !strings.HasPrefix(dir, "/") || len(dir) > maxFactBytes {
			return Confined{}, problem.New(api.CodeInvalid, "An added folder must be an absolute path on the host, and %.200q is none.", dir)
		}
	}
	c := Confined{Confinement: wanted, Guest: byGuest && guarded(host)}
	insists := host.Sandbox != nil && host.Sandbox.Always
	c.Sandboxed = wanted.Sandboxed || insists || c.Guest
	failure := cannotConfine(host, c.Confinement)
	if failure != nil && c.Guest && !wanted.Sandboxed && !insists {
		return c, sandboxRequired(host, "start an agent outside a sandbox, and it has no sandbox to offer", whyNoSandbox(host))
	}
	return c, problem.Of(failure)
}

func cannotConfine(host *store.Host, c api.Confinement) *api.Failure {
	refuse := func(what string) *api.Failure {
		return &api.Failure{Code: api.CodeSandboxUnavailable, Message: "The host " + host.Name + " cannot " + what + ". " + whyNoSandbox(host)}
	}
	switch {
	case c.Sandboxed && (host.Sandbox == nil || !host.Sandbox.Available):
		return refuse("run an agent in a sandbox")
	case len(c.AddDirs) > 0 && host.Sandbox == nil:
		return refuse("add folders to a session")
	}
	return nil
}

func whyNoSandbox(host *store.Host) string {
	switch {
	case host.Plain:
		return "It knows only protocol 9."
	case host.Epoch == 0:
		return "It has yet to connect, and say what it can do."
	case host.Sandbox == nil:
		return "Its reins is too old for that: upgrade it."
	}
	return cmp.Or(host.Sandbox.Why, "`reins doctor` there says why.")
}

// confine settles how a new session runs on its host.
func confine(tx *store.Tx, s *store.Session, wanted api.Confinement, byGuest bool) error {
	host, err := tx.Host(s.Host)
	if err != nil {
		return err
	}
	c, err := Confine(host, wanted, byGuest)
	s.Confinement, s.Guest, s.Steered = c.Confinement, c.Guest, byGuest
	return err
}

// inherit keeps a fork or a child under the limits of the session that it comes from.
func inherit(s, from *store.Session) {
	s.Guest, s.Steered = s.Guest || from.Guest, s.Steered || from.Steered
}

// refuseStart ends a run that no host has taken. It comes last, so that what the transaction has sent to the run fails with it.
func refuseStart(tx *store.Tx, id string, failure *api.Failure) {
	tx.Last("refuse/"+id, func() {
		run, err := tx.Run(id)
		if err == nil {
			end := &agent.End{Failure: failure, Cause: api.Cause{Kind: "process", Event: "process_failed", Detail: failure.Code}}
			err = ApplyAll(tx, run, []agent.Report{{End: end}})
		}
		tx.Fail(err)
	})
}

// startToConfine returns how a run is to be confined, if its host has yet to take its start.
func startToConfine(db store.Reader, run *store.Run) (c api.Confinement, err error) {
	if run.Ended || run.Acked > 0 || run.Received > 0 {
		return c, nil
	}
	s, err := db.Session(run.Session)
	if errors.Is(err, store.ErrNotFound) { // its start has been blanked
		return c, nil
	} else if err != nil {
		return c, err
	}
	return s.Confinement, nil
}

// AwaitsDescription reports whether a run's commands must wait until its host has described itself on a new connection.
func (l Links) AwaitsDescription(id string) bool {
	run, err := l.Store.Run(id)
	if err != nil {
		return true
	}
	c, err := startToConfine(l.Store.Reader, run)
	return err != nil || c.Sandboxed || len(c.AddDirs) > 0
}

// RefuseUnconfinable ends the runs that were queued for a host which, by the description that it has now given, cannot confine them.
func (l Links) RefuseUnconfinable(peer Peer) error {
	if waiting, err := l.Store.RunsWithCommands(peer.Host); err != nil || len(waiting) == 0 {
		return err
	}
	return l.Store.Write(func(tx *store.Tx) error {
		host, hostErr := tx.Host(peer.Host)
		runs, runsErr := tx.LiveRuns(peer.Host)
		if err := cmp.Or(CheckCurrent(tx, peer), hostErr, runsErr); err != nil {
			return err
		}
		for _, run := range runs {
			c, err := startToConfine(tx.Reader, run)
			if err != nil {
				return err
			}
			if failure := cannotConfine(host, c); failure != nil {
				refuseStart(tx, run.ID, failure)
			}
		}
		return nil
	})
}

// noteSandboxed takes a host's word that the run's agent is in a sandbox.
func (rw *rows) noteSandboxed() {
	rw.s.Sandboxed = true
	if kept := rw.s.Kept; kept != nil {
		kept.Sandboxed = true
	}
}

// tidyConfinement bounds a host's words.
func tidyConfinement(c api.Confinement) api.Confinement {
	tidy := api.Confinement{Sandboxed: c.Sandboxed}
	for _, dir := range c.AddDirs[:min(len(c.AddDirs), api.MaxAddDirs)] {
		tidy.AddDirs = append(tidy.AddDirs, text.Head(dir, maxFactBytes))
	}
	return tidy
}

// confineAsTerminal has the session show how a terminal that has opened its conversation is confined, until that run ends.
// Later runs are as they would have been, and in a sandbox if either the session or the terminal had one.
func (e *Edit) confineAsTerminal(terminal, lasting api.Confinement) {
	s := e.s
	lasting.Sandboxed = lasting.Sandboxed || terminal.Sandboxed
	s.Confinement, s.Kept = terminal, &lasting
	if terminal.Sandboxed || !lasting.Sandboxed {
		return
	}
	e.log(notice(api.LevelWarning, noticeUnconfined,
		"A terminal has opened this conversation outside the sandbox. Once it has quit, the session is sandboxed again."))
	if !s.Steered {
		return
	}
	// What was said or allowed for an agent in a sandbox must not reach this one.
	for _, p := range e.prompts.held() {
		e.prompts.Settle(p, api.PromptFailed, "It was meant for an agent in a sandbox, and the session's terminal has none.")
	}
	grants, err := e.tx.GrantsOf(s.ID)
	e.tx.Fail(err)
	for _, g := range grants {
		removeGrant(e.tx, Caller{}, g)
	}
}

const noticeUnconfined = "sandbox_left"
