package ui

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/reins/reins/api"
)

// StatusInk is the colour of a status.
func StatusInk(status api.Status) Ink {
	switch status {
	case api.StatusStarting, api.StatusWorking:
		return Cyan
	case api.StatusNeedsYou:
		return Alert
	case api.StatusDone:
		return Green
	case api.StatusFailed:
		return Red
	}
	return Dim
}

// Busy reports whether a session is starting or working, and so needs nobody.
func Busy(s api.Session) bool { return s.Status == api.StatusStarting || s.Status == api.StatusWorking }

// Status is the live line of a session that has worked for elapsed.
func (s Style) Status(session api.Session, elapsed time.Duration, hubLost bool) string {
	spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	ink, head := StatusInk(session.Status), "• "+strings.ReplaceAll(Line(string(session.Status)), "_", " ")
	switch {
	case hubLost:
		ink, head = Alert, "! hub lost, reconnecting"
	case !session.HostOnline:
		ink, head = Alert, "! host "+Line(session.HostName)+" is offline"
	case Busy(session):
		head = string(spinner[int(max(elapsed, 0)/(100*time.Millisecond))%len(spinner)]) + " " + activity(session)
	}
	var facts []string
	if elapsed >= time.Second {
		facts = append(facts, Duration(elapsed))
	}
	if session.OpenAsks > 1 {
		facts = append(facts, fmt.Sprintf("%d asks", session.OpenAsks))
	}
	if session.HeldPrompts > 0 {
		facts = append(facts, fmt.Sprintf("%d held", session.HeldPrompts))
	} else if session.QueuedPrompts > 0 && session.Status != api.StatusStarting {
		facts = append(facts, fmt.Sprintf("%d queued", session.QueuedPrompts))
	}
	if b := session.Background; b != nil && len(b.Ports) > 0 {
		facts = append(facts, "listens on "+Ports(b.Ports))
	}
	if session.BackgroundTasks > 0 {
		facts = append(facts, fmt.Sprintf("%d in the background", session.BackgroundTasks))
	}
	if session.Check != nil && !Busy(session) {
		facts = append(facts, "check "+Check(session.Check))
	}
	if usage := Usage(session.Usage); usage != "" {
		facts = append(facts, usage)
	}
	if session.Mode != api.ModeDefault && session.Mode != "" {
		facts = append(facts, Line(session.Mode))
	}
	return s.Paint(ink, head) + s.Paint(Dim, strings.Join(append([]string{""}, facts...), " · "))
}

func activity(session api.Session) string {
	switch a := session.Activity; {
	case Waits(session) != "":
		return "waits for " + Waits(session)
	case a == nil && session.Job != nil && !session.Job.Ended():
		return jobActivity(session.Job.Kind)
	case a == nil:
		return Line(string(session.Status))
	case a.Kind == "tool" || a.Kind == "subagent":
		return "running " + Line(cmp.Or(a.Name, "a "+a.Kind))
	case a.Kind == "compacting":
		return "compacting"
	}
	return "working"
}

// Waits says what a session waits for that needs no person, or returns "".
func Waits(s api.Session) string {
	if s.Waiting != nil {
		return "room on " + Line(strings.Join(s.Waiting.Hosts, " or "))
	}
	if r := s.Retry; r != nil {
		return fmt.Sprintf("%s, until %s (try %d of %d)", Line(r.Reason), Moment(r.At), r.Try, api.MaxRetries)
	}
	return ""
}

// StatusWord is a session's status for a list, which tells waiting from work.
func (s Style) StatusWord(session api.Session) string {
	switch {
	case session.Waiting != nil:
		return s.Paint(Dim, "queued")
	case session.Retry != nil:
		return s.Paint(Yellow, "waiting")
	}
	return s.Paint(StatusInk(session.Status), Line(string(session.Status)))
}

// Limits spells those of a session's own.
func Limits(l api.Limits) string {
	var parts []string
	if l.BudgetUSD > 0 {
		parts = append(parts, dollars(l.BudgetUSD))
	}
	if l.BudgetTokens > 0 {
		parts = append(parts, Tokens(l.BudgetTokens)+" tokens")
	}
	if l.TimeLimitMS > 0 {
		parts = append(parts, Duration(l.TimeLimit()))
	}
	return strings.Join(parts, ", ")
}

// Usage sums up tokens and cost. It is empty while nothing was used.
func Usage(u api.Usage) string {
	switch cost := Cost(u); {
	case u.Tokens() == 0:
		return ""
	case cost == unknown:
		return Tokens(u.Tokens()) + " tokens, cost unknown"
	default:
		return Tokens(u.Tokens()) + " tokens, " + cost
	}
}

// Tokens spells a count of them: 950, 12.3k, 4.5M.
func Tokens(n int64) string {
	switch {
	case n < 1000:
		return fmt.Sprint(n)
	case n < 999_950:
		return fmt.Sprintf("%.1fk", float64(n)/1e3)
	}
	return fmt.Sprintf("%.1fM", float64(n)/1e6)
}

const unknown = "unknown"

// Cost spells a cost in dollars. An unknown price is never shown as zero.
func Cost(u api.Usage) string {
	switch {
	case u.CostUSD == nil || *u.CostUSD == 0 && u.UnpricedTokens > 0:
		return unknown
	case u.UnpricedTokens > 0:
		return "at least " + dollars(*u.CostUSD)
	}
	return dollars(*u.CostUSD)
}

func dollars(usd float64) string {
	switch {
	case usd > 0 && usd < 0.0001:
		return fmt.Sprintf("$%.6f", usd)
	case usd > 0 && usd < 0.01:
		return fmt.Sprintf("$%.4f", usd)
	}
	return fmt.Sprintf("$%.2f", usd)
}

// Moment spells a time of the coming days, in the local zone.
func Moment(t time.Time) string { return t.Local().Format("Mon 2 Jan 15:04 MST") }

// Duration is short and rounds down: 42s, 3m07s, 5h12m, 3d.
func Duration(d time.Duration) string {
	switch s := int(max(d, 0).Seconds()); {
	case s < 60:
		return fmt.Sprintf("%ds", s)
	case s < 3600:
		return fmt.Sprintf("%dm%02ds", s/60, s%60)
	case s < 48*3600:
		return fmt.Sprintf("%dh%02dm", s/3600, s/60%60)
	default:
		return fmt.Sprintf("%dd", s/86400)
	}
}

// Size spells a number of bytes.
func Size(n int64) string {
	switch {
	case n < 1<<10:
		return fmt.Sprintf("%d B", n)
	case n < 1<<20:
		return fmt.Sprintf("%.0f KiB", float64(n)/(1<<10))
	case n >= 1<<30:
		return strings.Replace(fmt.Sprintf("%.1f GiB", float64(n)/(1<<30)), ".0", "", 1)
	}
	return strings.Replace(fmt.Sprintf("%.1f MiB", float64(n)/(1<<20)), ".0", "", 1)
}

// Sender names who sent a message, and marks a person, as an agent may have the same name.
func Sender(from api.Sender) string {
	if from.Session == "" {
		return Line(from.Name) + " (person)"
	}
	return Line(from.Name)
}
