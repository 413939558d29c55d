package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
	wire "github.com/reins/reins/wire/link"
)

// Receive stores frames from a host, and returns the cursors to acknowledge.
// Frames that it has already are passed over, so a host may always resend.
func (l Links) Receive(peer Peer, frames []wire.Frame) (acks []wire.Cursor, ended []string, err error) {
	acks, ended, err = l.receive(peer, frames, true)
	if err != nil && !errors.Is(err, store.ErrUnavailable) {
		return l.receive(peer, frames, false)
	}
	return acks, ended, err
}

func (l Links) receive(peer Peer, frames []wire.Frame, recall bool) (acks []wire.Cursor, ended []string, err error) {
	err = l.Store.WriteSmall(func(tx *store.Tx) error {
		if err := CheckCurrent(tx, peer); err != nil {
			return err
		}
		in := intake{tx: tx, host: peer.Host, recall: recall, byID: map[string]*arrivals{}}
		for _, frame := range frames {
			if err := in.take(frame); err != nil {
				return err
			}
		}
		// Last come the runs that may go over to another session, whose own run would else be applied as it was before that.
		slices.SortStableFunc(in.order, func(a, b *arrivals) int { return a.enters() - b.enters() })
		for _, a := range in.order {
			if err := a.apply(tx); err != nil {
				return err
			}
			if a.ack {
				acks = append(acks, wire.Cursor{SessionID: a.run.ID, Seq: a.run.Received})
			}
			if a.run.Ended {
				ended = append(ended, a.run.ID)
			} else if a.saved != nil {
				tx.Remember(a.run, a.saved)
			}
		}
		return nil
	})
	return acks, ended, err
}

// Refuse ends a run for a frame that cannot be read or stored. One that has ended, or never began, is left.
func (l Links) Refuse(peer Peer, id string, seq int64, why string) error {
	return l.Store.Write(func(tx *store.Tx) error {
		if err := CheckCurrent(tx, peer); err != nil {
			return err
		}
		run, err := tx.Run(id)
		switch {
		case errors.Is(err, store.ErrNotFound):
			return nil
		case err != nil:
			return err
		case run.Host != peer.Host:
			return NotItsRun(id)
		case seq > run.Received+1 && !run.Ended: // what comes before it is not lost yet
			return &link.Violation{Reason: why}
		}
		report := Lost(run)
		report.End.Cause.Detail = agent.CodeFrameRefused
		report.End.Failure = &api.Failure{
			Code: agent.CodeFrameRefused,
			Message: "The hub could not take some of this run's output (" + printable(why, 300) + "). " +
				"The log has a hole here. " + agent.ResumeAdvice,
		}
		return ApplyAll(tx, run, []agent.Report{report})
	})
}

// CheckCurrent refuses a connection that is no longer its host's newest.
func CheckCurrent(tx *store.Tx, peer Peer) error {
	newest, err := tx.Newest(peer.Host, peer.Epoch)
	if err == nil && !newest {
		return &link.Violation{Reason: "a newer connection with this credential has taken over"}
	}
	return err
}

// NotItsRun refuses a host's frame for another host's run.
func NotItsRun(id string) error {
	return &link.Violation{Reason: fmt.Sprintf("session-unknown: this host has no run %q", text.Line(id, 40))}
}

// intake sorts a batch of frames by run, so that each session is read and written once.
type intake struct {
	tx     *store.Tx
	host   string
	recall bool
	byID   map[string]*arrivals
	order  []*arrivals
}

type arrivals struct {
	run     *store.Run
	session *store.Session // if it was recalled
	saved   *store.Session // if the reports have changed it
	reports []agent.Report
	ack     bool
	acked   bool // commands were acknowledged
}

// enters counts the conversations that a terminal has opened.
func (a *arrivals) enters() (n int) {
	for _, report := range a.reports {
		if report.Entered != "" {
			n++
		}
	}
	return n
}

func (in *intake) of(id string) (*arrivals, error) {
	if a := in.byID[id]; a != nil {
		return a, nil
	}
	a := new(arrivals)
	if in.recall {
		a.run, a.session = in.tx.Recall(in.host, id)
	}
	if a.run == nil {
		run, err := in.tx.Run(id)
		if errors.Is(err, store.ErrNotFound) || err == nil && run.Host != in.host {
			return nil, NotItsRun(id)
		} else if err != nil {
			return nil, err
		}
		a.run = run
	}
	in.byID[id], in.order = a, append(in.order, a)
	return a, nil
}

func (in *intake) take(frame wire.Frame) error {
	switch p := frame.Payload.(type) {
	case *link.Describe:
		for _, a := range in.order {
			a.session = nil // it has the host's name and whether that is online
		}
		return in.describe(p)
	case *wire.Ack:
		for _, cursor := range p.Cursors {
			a, err := in.of(cursor.SessionID)
			if err != nil {
				return err
			}
			in.tx.AckCommands(a.run, cursor.Seq)
			a.acked = true
		}
	}
	if frame.SessionID == "" {
		return nil
	}
	if err := in.adopt(frame); err != nil {
		return err
	}
	a, err := in.of(frame.SessionID)
	if err != nil {
		return err
	}
	a.ack = true
	if fresh, err := link.Fresh(a.run.ID, a.run.Received, frame.Seq); !fresh {
		return err
	}
	a.run.Received = frame.Seq
	switch p := frame.Payload.(type) {
	case *link.Output:
		a.reports = append(a.reports, p.Reports...)
	case *wire.Unknown: // from a newer host; refusing it would stall the lane for good
		a.reports = append(a.reports, agent.Report{Event: &api.Event{Kind: api.EventRaw, Text: string(p.Raw)}})
	}
	return nil
}

func (in *intake) describe(d *link.Describe) error {
	host, err := in.tx.Host(in.host)
	if err != nil {
		return err
	}
	host.Name, host.OS, host.Version = cmp.Or(Name(d.Name), host.Name), Name(d.OS), Name(d.Version)
	host.Agents, host.Roots = append([]string{}, d.Agents...), append([]string{}, d.Roots...)
	host.Capabilities, host.Labels, host.Allow, host.MaxSessions = d.Capabilities, tidyNames(d.Labels), tidyNames(d.Allow), max(0, d.MaxSessions)
	if own := d.Policy; own.Budget != host.Policy.Budget || !slices.EqualFunc(own.Rules, host.Policy.Rules, sameRule) {
		record(in.tx, store.Actor{}, api.AuditRow{Kind: api.AuditPolicy, Action: "host", Host: host.ID}, own)
	}
	noteTrouble(in.tx, host, d.Trouble)
	noteSandbox(in.tx, host, d.Sandbox, d.Logins)
	host.Policy, host.Features = d.Policy, tidyNames(d.Features)
	if !host.Online {
		host.Online, host.LastSeen, host.RestsUntil = true, new(Now()), time.Time{}
		in.tx.Fail(mailHost(in.tx, host.ID))
	}
	in.tx.SaveHost(host)
	return nil
}

// sameRule ignores where in its file a rule stands.
func sameRule(a, b api.Rule) bool {
	a.Line = b.Line
	return reflect.DeepEqual(a, b)
}

// ApplyAll takes reports of a run that the hub has made itself, and saves the run.
func ApplyAll(tx *store.Tx, run *store.Run, reports []agent.Report) error {
	return (&arrivals{run: run, reports: reports}).apply(tx)
}

// apply takes a run's reports and saves it. Of a removed session, only verdicts and usage are kept.
func (a *arrivals) apply(tx *store.Tx) (err error) {
	run, s := a.run, a.session
	if len(a.reports) == 0 || run.Ended {
		tx.SaveRun(run)
		return nil
	}
	if s == nil {
		s, err = tx.Session(run.Session)
	}
	if errors.Is(err, store.ErrNotFound) || err == nil && s.Expiring {
		for _, report := range a.reports {
			recordLasting(tx, run, report)
		}
		run.Ended = a.reports[len(a.reports)-1].End != nil
		tx.SaveRun(run)
		return nil
	} else if err != nil {
		return err
	}
	e := NewEdit(tx, s, run)
	tailOnly := a.session != nil && !a.acked && !slices.ContainsFunc(a.reports, e.reports.changesMoreThanTail)
	for _, report := range a.reports {
		if report.Entered != "" {
			e = e.enter(text.Head(report.Entered, maxFactBytes))
			s = e.s
		} else if !run.Ended {
			shorten(report)
			e.reports.apply(report)
		}
		if s.OpenAsks > maxOpenAsks && report.Event != nil && report.Event.Ask != nil {
			return errTooManyAsks
		}
	}
	a.saved = s
	if tailOnly {
		s.UpdatedAt = e.now
		tx.SaveTail(run, s)
		return nil
	}
	e.quiet = len(a.reports) == 1 && (s.Parked || a.reports[0].Stays != "") // parking is no activity
	e.Save()
	return nil
}
