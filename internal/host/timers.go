package host

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
)

// deadline is when an ask is denied.
type deadline struct {
	At   time.Time   `json:"at"`
	Kind api.AskKind `json:"kind"`
}

// noteDeadlines gives the asks among new reports their time-out. It is kept on
// the host so that it holds while the hub is away.
func (r *run) noteDeadlines() {
	if r.cp.AskTimeoutMS == nil {
		return
	}
	for _, report := range r.step.Reports {
		if report.Ask != nil {
			delete(r.cp.Deadlines, report.Ask.Ref)
		} else if ev := report.Event; ev != nil && ev.Ask != nil && ev.Ask.ExpiresAt == nil {
			if r.cp.Deadlines == nil {
				r.cp.Deadlines = map[string]deadline{}
			}
			ev.Ask.ExpiresAt = new(r.step.Now.Add(r.askTimeout()))
			r.cp.Deadlines[ev.Ask.ID] = deadline{*ev.Ask.ExpiresAt, ev.Ask.Kind}
		}
	}
}

func (r *run) askTimeout() time.Duration { return time.Duration(*r.cp.AskTimeoutMS) * time.Millisecond }

// expire denies the asks whose time is up.
func (r *run) expire() {
	if r.plain {
		r.expirePlain()
	}
	r.noteDeadlines()
	for _, ref := range slices.Sorted(maps.Keys(r.cp.Deadlines)) {
		due := r.cp.Deadlines[ref]
		if r.step.Now.Before(due.At) {
			continue
		}
		delete(r.cp.Deadlines, ref)
		if r.answer(ref, api.Answer{Decision: api.Deny, Message: agent.Unanswered(due.Kind)}) {
			outcome := fmt.Sprintf("Nobody answered within %s, so it was denied.", r.askTimeout())
			r.step.CloseAsk(ref, api.AskExpired, outcome)
		}
	}
}

// tick lets time pass. The journal must have been read to its end, or what
// happened while the host was down would look late.
func (r *run) tick() {
	r.driver.Tick(&r.step.Output)
	r.watchStart()
	if r.bridged() { // even one that a hub has lost is left to its person
		r.reannounce()
	} else if r.disowned.Load() {
		r.end(nil)
	}
}

// due returns the next time that something must be done, or the zero time.
func (r *run) due() time.Time {
	times := []time.Time{r.driver.Due(), r.step.pruneAt, r.parkAt}
	if r.starting() {
		times = append(times, r.startBy)
	}
	if r.cp.BudgetAsk != nil {
		times = append(times, r.step.Now.Add(budgetReviewTime))
	}
	if r.plain {
		times = append(times, r.cp.Plain.due()...)
	}
	for _, d := range r.cp.Deadlines {
		times = append(times, d.At)
	}
	if times = slices.DeleteFunc(times, time.Time.IsZero); len(times) == 0 {
		return time.Time{}
	}
	return slices.MinFunc(times, time.Time.Compare)
}
