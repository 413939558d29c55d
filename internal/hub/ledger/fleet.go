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
	runs, err := tx.SeatedRuns(host)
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
		"There is no room for another session: %s. Stop one, or have the work wait with `reins run --queue`.",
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

// tidyNames makes a host's own words fit to show.
func tidyNames(given []string) (names []string) {
	for _, name := range given[:min(len(given), 100)] {
		names = append(names, Name(name))
	}
	return names
}
