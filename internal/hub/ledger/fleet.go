package ledger

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
)

// hasRoom leaves out the runs that are stopping: the host waits for those to end.
func hasRoom(tx *store.Tx, host *store.Host) bool {
	if host.MaxSessions <= 0 || host.Sessions < host.MaxSessions {
		return true
	}
	runs, err := tx.LiveRuns(host.ID)
	tx.Fail(err)
	return len(slices.DeleteFunc(runs, func(r *store.Run) bool { return r.Stopping })) < host.MaxSessions
}

// leastLoaded returns the place with the fewest sessions among those with room; of equals, the first.
func leastLoaded(tx *store.Tx, at Placement) (best Placement, err error) {
	var (
		least int
		full  []string
		gone  error
	)
	for _, at := range append([]Placement{at}, at.Or...) {
		switch host, err := tx.Host(at.Host); {
		case err != nil:
			return best, err
		case host.RevokedAt != nil:
			gone = Revoked(host)
		case host.Held:
			gone = Held(host)
		case host.Online && host.Trouble != nil:
			gone = problem.Of(host.Trouble)
		case !hasRoom(tx, host):
			full = append(full, fmt.Sprintf("%s takes %d", host.Name, host.MaxSessions))
		case best.Host == "" || host.Sessions < least:
			best, least = at, host.Sessions
		}
	}
	switch {
	case best.Host != "":
		return best, nil
	case len(full) == 0:
		return best, gone
	}
	return best, problem.New(api.CodeHostFull,
		"There is no room for another session: %s. One that is done keeps its place until `reins stop`, and can be resumed later.",
		text.Line(strings.Join(full, ", "), 500))
}

// noteTrouble takes a host's word on its trouble, and tells the sessions that it holds up. The caller saves the host.
func noteTrouble(tx *store.Tx, host *store.Host, now *api.Failure) {
	before := host.Trouble
	said := notice(api.LevelInfo, "host_recovered", "The host "+host.Name+" carries on.")
	host.Trouble = nil
	if now != nil {
		host.Trouble = &api.Failure{Code: Name(now.Code), Message: printable(now.Message, 1000)}
		said = notice(api.LevelWarning, host.Trouble.Code, host.Trouble.Message)
	}
	if (before == nil) == (now == nil) {
		return
	}
	runs, err := tx.LiveRuns(host.ID)
	tx.Fail(err)
	for _, run := range runs {
		// Last, as frames that came with this one hold copies of their runs.
		tx.Last("trouble/"+run.ID+"/"+said.Notice.Code, func() {
			e, err := Open(tx, run.Session)
			if errors.Is(err, store.ErrNotFound) {
				return
			} else if tx.Fail(err); err == nil {
				e.quiet = true
				e.log(said)
				e.Save()
			}
		})
	}
}

// Revoked is the refusal of work for a host that is no longer the hub's.
func Revoked(host *store.Host) error {
	return problem.New(api.CodeHostRevoked,
		"The host %s was revoked. If it joins again, `reins import` brings its conversations back.", host.Name)
}

// RevokeHost ends a host's credential and its runs, and returns its id. Its sessions stay, to be read.
func (l Ledger) RevokeHost(c Caller, asked, id string) (string, error) {
	return l.write(request{Caller: c, operation: "revoke-host", target: asked}, func(tx *store.Tx) (string, error) {
		host, err := tx.Host(id)
		if err != nil || host.RevokedAt != nil {
			return id, err
		}
		runs, err := tx.LiveRuns(id)
		if err != nil {
			return "", err
		}
		why := c.Name() + " revoked the host " + host.Name + "."
		for _, run := range runs {
			if err := cutOff(tx, run, why); err != nil {
				return "", err
			}
		}
		tx.Fail(expel(tx, id, why))
		host.RevokedAt, host.Held = new(Now()), false
		if host.Online {
			host.LastSeen = host.RevokedAt
		}
		tx.SaveHost(host)
		record(tx, c.actor(), api.AuditRow{Kind: api.AuditPairing, Action: "revoke", Host: id, Subject: id}, accessInput{Name: host.Name})
		return id, nil
	})
}

// cutOff ends a run so that none follows it.
func cutOff(tx *store.Tx, run *store.Run, why string) error {
	s, err := tx.Session(run.Session)
	if errors.Is(err, store.ErrNotFound) {
		run.Ended = true
		tx.SaveRun(run)
		return nil
	} else if err != nil {
		return err
	}
	e := NewEdit(tx, s, run)
	e.life.cutOff(&api.Failure{Code: api.CodeHostRevoked, Message: why})
	e.Save()
	return nil
}

// tidyNames makes a host's own words fit to show.
func tidyNames(given []string) (names []string) {
	for _, name := range given[:min(len(given), 100)] {
		names = append(names, Name(name))
	}
	return names
}
