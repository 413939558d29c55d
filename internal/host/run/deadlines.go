package run

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
)

type deadlineState struct {
	AskTimeoutMS *int64              `json:"ask_timeout_ms,omitempty"` // nil if asks wait for ever
	Deadlines    map[string]deadline `json:"deadlines,omitempty"`      // by ask
}

type deadline struct {
	At   time.Time   `json:"at"`
	Kind api.AskKind `json:"kind"`
}

// deadlines denies the asks that nobody answers in time. The host keeps that time, so that it holds while the hub is away.
type deadlines struct {
	*deadlineState
	step   *Step
	answer func(ref string, answer api.Answer) (wanted bool)
}

func (d *deadlines) timeout() time.Duration { return time.Duration(*d.AskTimeoutMS) * time.Millisecond }

// expire gives the step's new asks their deadline, and denies those whose time is up.
func (d *deadlines) expire() {
	if d.AskTimeoutMS == nil {
		return
	}
	d.followReports()
	for _, ref := range slices.Sorted(maps.Keys(d.Deadlines)) {
		due := d.Deadlines[ref]
		if d.step.Now.Before(due.At) {
			continue
		}
		delete(d.Deadlines, ref)
		if d.answer(ref, api.Answer{Decision: api.Deny, Message: agent.Unanswered(due.Kind)}) {
			d.step.CloseAsk(ref, api.AskExpired, fmt.Sprintf("Nobody answered within %s, so it was denied.", d.timeout()))
		}
	}
}

func (d *deadlines) followReports() {
	for _, report := range d.step.Reports {
		if report.Ask != nil {
			delete(d.Deadlines, report.Ask.Ref)
		} else if ev := report.Event; ev != nil && ev.Ask != nil && ev.Ask.ExpiresAt == nil {
			if d.Deadlines == nil {
				d.Deadlines = map[string]deadline{}
			}
			ev.Ask.ExpiresAt = new(d.step.Now.Add(d.timeout()))
			d.Deadlines[ev.Ask.ID] = deadline{*ev.Ask.ExpiresAt, ev.Ask.Kind}
		}
	}
}

func (d *deadlines) due() (first time.Time) {
	for _, one := range d.Deadlines {
		first = earliest(first, one.At)
	}
	return first
}
