// Package checker judges a run under faults by three accounts of it: what the
// clients were told, what the agents wrote down, and what the hub's API shows.
//
// It shares no code with reins, not even the API's types, so a fault of reins
// cannot hide itself here. docs/chaos.md states the rules.
package checker

import (
	"encoding/json"
	"time"
)

// Record is all that is known of a run, once it has come to rest.
type Record struct {
	Sessions []*Session

	Listed []string   // the ids of the hub's sessions
	Audit  []AuditRow // oldest first
}

// Session is the three accounts of one session.
type Session struct {
	ID string
	// Disturbed says that its agent was stopped or killed. Only then may a prompt fail or an answer go astray.
	Disturbed bool
	// Rebooted says that its keeper may have been killed with it, and so the last that each process printed may be lost.
	Rebooted bool
	// Damaged says that a host's record of it was. Only then may output be lost, and the log must say so.
	Damaged bool

	// The clients' account.
	Sent     []Prompt           // those that were accepted, in order
	Answers  map[string][]Reply // by ask
	Streamed []Event            // as a follower got them, during the faults
	Done     []int64            // the last event's seq, each time that the follower was shown the status done

	Notes []Note // the agent's

	// The hub's.
	Events  []Event
	Prompts []Prompt
	Asks    []Ask
}

// Reply is an answer that a client gave, and what the hub said to it in the end.
type Reply struct {
	Device string
	Answer Answer
	Won    bool
}

// Note is a line of an agent's record.
type Note struct {
	Process  int    `json:"process"`
	What     string `json:"what"` // prompt, print, answer, ran, end, or "carried on" for the end of a turn that a resume began
	Text     string `json:"text"` // of an answer, the command
	Decision string `json:"decision"`
	Why      string `json:"why"`
}

type (
	// Event and the rest are the API's objects, as far as the rules need them.
	Event struct {
		Seq    int64   `json:"seq"`
		Kind   string  `json:"kind"`
		Text   string  `json:"text"`
		Tool   Tool    `json:"tool"`
		Prompt Subject `json:"prompt"`
		Ask    Subject `json:"ask"`
	}
	Subject struct {
		ID    string `json:"id"`
		State string `json:"state"`
	}
	Tool struct {
		Command string `json:"command"`
	}
	Prompt struct {
		ID    string `json:"id"`
		State string `json:"state"`
		Text  string `json:"-"`
	}
	Ask struct {
		ID     string `json:"id"`
		State  string `json:"state"`
		Tool   Tool   `json:"tool"`
		Answer Answer `json:"answer"`
	}
	Answer struct {
		Decision string `json:"decision"`
		Message  string `json:"message"`
	}
	AuditRow struct {
		N                                                                   int64
		At                                                                  time.Time
		Kind, Action, By, Device, Token, Rule, Host, Session, Tool, Subject string
		Input                                                               json.RawMessage
		Salt, Hash                                                          string
		InputHash                                                           string `json:"input_hash"`
	}
)
