package codex

import (
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/rpc"
)

// threads are the conversations of the process, and which of them are in a turn.
type threads struct {
	Main       string             `json:"main,omitempty"` // the session's thread; the others are subagents
	ByID       map[string]*thread `json:"threads"`
	Cancelling bool               `json:"cancelling,omitempty"` // the turn that runs, or is about to, is being interrupted
}

type thread struct {
	Turn       string  `json:"turn,omitempty"`   // the one that runs
	FirstTurn  string  `json:"first,omitempty"`  // the first that this run has logged
	Parent     string  `json:"parent,omitempty"` // the call that started a subagent
	Compacting bool    `json:"compacting,omitempty"`
	Total      *tokens `json:"total,omitempty"`

	// Only with a desk:
	Own      bool `json:"own,omitempty"`      // it is or was the session's
	Aside    bool `json:"aside,omitempty"`    // neither that now, nor a subagent: its calls are gated, and its words are not logged
	Stored   bool `json:"stored,omitempty"`   // it can be resumed
	Prompted bool `json:"prompted,omitempty"` // its turn has had a message
}

// get returns a thread, and adds it if it is new.
func (ts *threads) get(id string) *thread {
	if ts.ByID[id] == nil {
		ts.ByID[id] = &thread{}
	}
	return ts.ByID[id]
}

func (ts *threads) main() *thread { return ts.get(ts.Main) }

// inTurn reports whether the session's thread has a turn.
func (ts *threads) inTurn() bool { return ts.Main != "" && ts.main().Turn != "" }

// busySubagents counts the subagents that have a turn.
func (ts *threads) busySubagents() (n int) {
	for id, t := range ts.ByID {
		if id != ts.Main && t.Turn != "" && !t.Aside {
			n++
		}
	}
	return n
}

// noteSubagents remembers the call that has started them, if the item is one.
func (ts *threads) noteSubagents(it *item) {
	if it.Tool != "spawnAgent" && it.Kind != "started" {
		return
	}
	for _, id := range it.ReceiverThreadIDs {
		ts.get(id).Parent = it.ID
	}
	if it.AgentThreadID != "" {
		ts.get(it.AgentThreadID).Parent = it.ID
	}
}

// requestAbout makes a request about a thread.
func requestAbout(conn *rpc.Conn, threadID, method string, params rpc.Object, out *agent.Output) {
	params["threadId"] = threadID
	conn.Request(out, rpc.Sent{Method: method}, params)
}
