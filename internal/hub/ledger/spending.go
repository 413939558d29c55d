package ledger

import (
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
)

const topSessions = 50

// Day returns the date in the hub's calendar.
func Day(at time.Time) string { return at.In(time.Local).Format(time.DateOnly) }

// Midnight returns the end of a time's day, in its zone.
func Midnight(at time.Time) time.Time {
	year, month, day := at.Date()
	end := time.Date(year, month, day+1, 0, 0, 0, 0, at.Location())
	if end.Day() == day { // the clocks skip midnight
		_, end = end.ZoneBounds()
	}
	return end
}

// recordLasting stores the part of a report that outlives its session.
func recordLasting(tx *store.Tx, run *store.Run, r agent.Report) {
	switch {
	case r.Judged != nil:
		recordVerdict(tx, run, r.Judged)
	case r.Spent != nil && r.Spent.Usage != api.Usage{}:
		tx.Spend(Day(orNow(r.Spent.At)), run.Session, run.Host, r.Spent.Usage)
	}
}

func (rr reportReader) spend(spent *agent.Spent) {
	rr.s.Usage, rr.s.Counted = rr.s.Usage.Plus(spent.Usage), rr.s.Counted.Plus(spent.Usage)
	rr.s.PriceWaived = rr.s.PriceWaived || spent.PriceWaived
	if spent.Renewed {
		rr.s.Counted = api.Usage{}
	}
}

func (rw *rows) account() link.Account {
	return link.Account{Spent: rw.s.Counted, Used: new(rw.s.Usage), PriceWaived: rw.s.PriceWaived, Limits: rw.s.Limits, WorkedMS: rw.s.WorkedMS}
}

// Spending sums the usage of some days, of which the last is today.
func Spending(db store.Reader, days int) (s api.Spending, err error) {
	year, month, day := time.Now().Date()
	for back := days - 1; back >= 0; back-- {
		s.Days = append(s.Days, api.DaySpending{Day: time.Date(year, month, day-back, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)})
	}
	first, last := s.Days[0].Day, s.Days[days-1].Day
	used, err := db.SpentByDay(first, last)
	if err != nil {
		return s, err
	}
	for i, d := range s.Days {
		s.Days[i].Usage, s.Total = used[d.Day], s.Total.Plus(used[d.Day])
	}
	if s.Sessions, err = db.SpentBySession(first, last, topSessions); err != nil {
		return s, err
	}
	p, err := db.Policy()
	s.Budget = p.Budget
	return s, err
}
