package checker

import (
	"fmt"
	"slices"
	"strings"
)

// Rule names a promise.
type Rule string

// The rules.
const (
	Sessions Rule = "sessions" // each that was asked for exists once
	Log      Rule = "log"      // it is numbered without holes, and is what its followers got
	Output   Rule = "output"   // all that the agent printed is in it, once and in order
	Prompts  Rule = "prompts"  // each reached the agent once and in order, or is shown as failed
	Status   Rule = "status"   // it is done only once the last turn has finished, and no prompt waits or has just failed
	Winner   Rule = "winner"   // an ask has one, and the agent got that one
	Leave    Rule = "leave"    // nothing ran without a yes, or twice
	Audit    Rule = "audit"    // the chain is whole, and has each answer and verdict once
)

// The policy of a run must allow commands that start with Free, and deny those with Banned.
const (
	Free   = "note free "
	Banned = "note banned "
)

// Breach is a broken promise.
type Breach struct {
	Rule    Rule
	Session string
	Detail  string
}

func (b Breach) String() string {
	return fmt.Sprintf("%s: session %s: %s", b.Rule, b.Session, b.Detail)
}

type judge struct {
	*Session
	breaches []Breach
}

func (j *judge) breach(rule Rule, format string, args ...any) {
	j.breaches = append(j.breaches, Breach{rule, j.ID, fmt.Sprintf(format, args...)})
}

// same reports the first place at which two lists differ.
func same[T comparable](j *judge, rule Rule, aName string, a []T, bName string, b []T) {
	i := 0
	for i < min(len(a), len(b)) && a[i] == b[i] {
		i++
	}
	if i < max(len(a), len(b)) {
		j.breach(rule, "after %d alike, %s has %+v, and %s has %+v", i, aName, a[i:min(i+2, len(a))], bName, b[i:min(i+2, len(b))])
	}
}

// Check returns every breach that a record shows.
func Check(r *Record) []Breach {
	j := &judge{Session: &Session{ID: "(all)"}}
	var made []string
	for _, s := range r.Sessions {
		made = append(made, s.ID)
	}
	same(j, Sessions, "the clients' list", slices.Sorted(slices.Values(made)), "the hub's", slices.Sorted(slices.Values(r.Listed)))
	j.chain(r.Audit)
	for _, j.Session = range r.Sessions {
		j.log()
		j.output()
		j.prompts()
		j.status()
		j.asks()
		j.leave()
		j.audited(r.Audit)
	}
	return j.breaches
}

func (j *judge) log() {
	for i, ev := range j.Events {
		if ev.Seq != int64(i+1) {
			j.breach(Log, "event %d has the seq %d", i+1, ev.Seq)
			break
		}
	}
	same(j, Log, "the stream", j.Streamed, "the log", j.Events)
}

func (j *judge) output() {
	var logged, printed []string
	for _, ev := range j.Events {
		switch ev.Kind {
		case "message", "tool_result":
			logged = append(logged, ev.Text)
		case "tool_call":
			logged = append(logged, ev.Tool.Command)
		}
	}
	for i, n := range j.Notes {
		// An agent writes a thing down first, and may be killed before it prints it.
		last := i+1 == len(j.Notes) || j.Notes[i+1].Process != n.Process
		if j.Rebooted && n.What == "print" && !slices.Contains(logged, n.Text) {
			last = !slices.ContainsFunc(j.Notes[i:], func(later Note) bool {
				return later.Process == n.Process && later.What == "print" && slices.Contains(logged, later.Text)
			})
		}
		if n.What == "print" && (!j.Disturbed || !last || slices.Contains(logged, n.Text)) {
			printed = append(printed, n.Text)
		}
	}
	if j.Damaged && slices.ContainsFunc(j.Events, func(ev Event) bool { return ev.Kind == "notice" && strings.Contains(ev.Text, "hole") }) {
		printed = slices.DeleteFunc(printed, func(text string) bool { return !slices.Contains(logged, text) })
	}
	same(j, Output, "the agent", printed, "the log", logged)
}

func (j *judge) prompts() {
	var logged []Prompt
	settled, states := map[string][]string{}, map[string]string{}
	for _, ev := range j.Events {
		if ev.Kind == "prompt" && strings.HasPrefix(ev.Text, carryOn) {
			continue
		} else if ev.Kind == "prompt" {
			logged = append(logged, Prompt{ID: ev.Prompt.ID, Text: ev.Text})
		} else if ev.Prompt.ID != "" {
			settled[ev.Prompt.ID] = append(settled[ev.Prompt.ID], ev.Prompt.State)
		}
	}
	same(j, Prompts, "the clients' list", j.Sent, "the log", logged)
	for _, p := range j.Prompts {
		states[p.ID] = p.State
	}

	var got, due []string
	acted := map[string]bool{}
	for _, n := range j.Notes {
		if n.What == "prompt" {
			got = append(got, n.Text)
		} else if len(got) > 0 && n.What != "carried on" && (!j.Rebooted || n.What == "ran") { // its receipt may be lost with its first words
			acted[got[len(got)-1]] = true
		}
	}
	for _, p := range j.Sent {
		state := states[p.ID]
		switch {
		case !slices.Equal(settled[p.ID], []string{state}):
			j.breach(Prompts, "%q is %s, and the log settles it as %q", p.Text, state, settled[p.ID])
		case state != "delivered" && (state != "failed" || !j.Disturbed):
			j.breach(Prompts, "%q is %s for no reason", p.Text, state)
		case state == "failed" && acted[p.Text] && !j.Damaged:
			j.breach(Prompts, "%q is shown as failed, and the agent acted on it", p.Text)
		}
		// An agent may be killed between reading a prompt and saying so.
		if state == "delivered" || slices.Contains(got, p.Text) {
			due = append(due, p.Text)
		}
	}
	same(j, Prompts, "the agent", got, "the hub", due)
}

// winners returns the answers to an ask that the hub said it had taken.
func (j *judge) winners(ask string) []Reply {
	return slices.DeleteFunc(slices.Clone(j.Answers[ask]), func(r Reply) bool { return !r.Won })
}

func (j *judge) asks() {
	heard, stories := map[string][]Note{}, map[string][]string{}
	for _, n := range j.Notes {
		if n.What == "answer" {
			heard[n.Text] = append(heard[n.Text], n)
		}
	}
	for _, ev := range j.Events {
		stories[ev.Ask.ID] = append(stories[ev.Ask.ID], ev.Ask.State)
	}
	asked := map[string]bool{}
	for _, ask := range j.Asks {
		command, won := ask.Tool.Command, j.winners(ask.ID)
		got, story := heard[command], []string{"open", ask.State}
		var winner Answer
		if len(won) > 0 {
			winner, story = won[0].Answer, []string{"open", "answered", ask.State}
		}
		switch {
		case asked[command]:
			j.breach(Winner, "%q was asked twice", command)
		case len(won) > 1:
			j.breach(Winner, "%q has the winners %+v", command, won)
		case ask.Answer != winner:
			j.breach(Winner, "%q shows %+v, and the winner is %+v", command, ask.Answer, winner)
		case !slices.Equal(stories[ask.ID], story):
			j.breach(Winner, "%q went %q in the log, not %q", command, stories[ask.ID], story)
		case ask.State != "delivered" && (!j.Disturbed || ask.State != "withdrawn" && ask.State != "uncertain"):
			j.breach(Winner, "%q is %s for no reason", command, ask.State)
		case len(got) > 1, len(got) == 0 && ask.State == "delivered", len(got) == 1 && ask.State == "withdrawn":
			j.breach(Winner, "%q is %s, and the agent got %+v", command, ask.State, got)
		case len(got) == 1 && (got[0].Decision != winner.Decision || !strings.Contains(got[0].Why, winner.Message)):
			j.breach(Winner, "the agent got %+v, and the winner is %+v", got[0], winner)
		}
		asked[command] = true
	}
}

func (j *judge) leave() {
	allowed, ran := map[string]bool{}, map[string]bool{}
	for _, ask := range j.Asks {
		won := j.winners(ask.ID)
		allowed[ask.Tool.Command] = len(won) > 0 && !slices.ContainsFunc(won, func(r Reply) bool { return r.Answer.Decision != "allow" })
	}
	for _, n := range j.Notes {
		switch {
		case n.What != "ran":
			continue
		case ran[n.Text]:
			j.breach(Leave, "%q ran twice", n.Text)
		case strings.HasPrefix(n.Text, Banned), !allowed[n.Text] && !strings.HasPrefix(n.Text, Free):
			j.breach(Leave, "%q ran without a yes", n.Text)
		}
		ran[n.Text] = true
	}
}
