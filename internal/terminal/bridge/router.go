package bridge

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/reins/reins/internal/agent/codex"
	"github.com/reins/reins/internal/agent/rpc"
)

// gateTime is how long a request is kept from the desk. Past it the host is taken to be down, and the person decides.
const gateTime = 3 * time.Second

// gated are the server's requests that the driver gets, and gets first.
var gated = []string{
	"item/commandExecution/requestApproval", "item/fileChange/requestApproval", "item/permissions/requestApproval",
	"item/tool/requestUserInput", "mcpServer/elicitation/request",
}

// opens are the methods that give the terminal a thread.
var opens = []string{"thread/start", "thread/resume", "thread/fork"}

// router decides where each line goes. Its methods are called inside locked.
type router struct {
	mu                   sync.Mutex
	server, driver, desk chan<- []byte // the last is nil between connections
	closePlan            func()

	hello    json.RawMessage // the result of initialize, which the server gives once
	lastCall int
	calls    map[string]call // the desk's requests, by the ids that the server knows
	waiting  []*request      // the server's
	opening  opening
}

type call struct {
	id     json.RawMessage
	method string
	desk   chan<- []byte
}

type request struct {
	id, thread string
	line       []byte // until the desk has it
	showAt     time.Time
	by         string // the side that was first
	answered   bool
}

// frame is a line, with the members of its params that matter here.
type frame struct {
	rpc.Frame
	about struct {
		ThreadID, Command           string
		RequestID, Explains, Config json.RawMessage
	}
}

func parse(line []byte) (f frame) {
	rpc.Decode(line, &f.Frame)
	rpc.Decode(f.Params, &f.about)
	return f
}

func encode(v any) []byte {
	line, _ := json.Marshal(v) // its parts came as JSON
	return line
}

// with returns a JSON object with more members.
func with(object []byte, more rpc.Object) json.RawMessage {
	var members map[string]json.RawMessage
	rpc.Decode(object, &members)
	if members == nil {
		members = map[string]json.RawMessage{}
	}
	for name, value := range more {
		members[name] = encode(value)
	}
	return encode(members)
}

func notification(method string, params any) []byte {
	return encode(rpc.Object{"method": method, "params": params})
}

func newRouter(server, driver chan<- []byte, closePlan func()) *router {
	return &router{server: server, driver: driver, closePlan: closePlan, calls: map[string]call{}}
}

func (r *router) locked(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
}

func (r *router) toDesk(line []byte) {
	if r.desk != nil {
		r.desk <- line
	}
}

func (r *router) find(id json.RawMessage) *request {
	if i := slices.IndexFunc(r.waiting, func(q *request) bool { return q.id == string(id) }); i >= 0 {
		return r.waiting[i]
	}
	return nil
}

// claim reports whether a request is still a side's to answer, and keeps it for that side.
func (q *request) claim(side string) bool {
	if q == nil || q.answered {
		return false
	}
	q.by = cmp.Or(q.by, side)
	return q.by == side
}

func (r *router) show(q *request) {
	if q != nil && q.line != nil && q.by != codex.ByReins && r.desk != nil {
		r.desk <- q.line
		q.line = nil
	}
}

func (r *router) showOverdue(now time.Time) {
	if now.After(r.opening.until) {
		r.open()
	}
	for _, q := range r.waiting {
		if now.After(q.showAt) {
			r.show(q)
		}
	}
}

func (r *router) fromServer(line []byte) {
	f := parse(line)
	switch {
	case f.Method == "":
		r.responded(f, line)
	case f.ID != nil && r.find(f.ID) != nil: // repeated, for a terminal that has come back to its thread
		if q := r.find(f.ID); q.line == nil && !q.answered {
			r.toDesk(forDesk(f, line))
		}
	case f.ID != nil:
		q := &request{id: string(f.ID), thread: f.about.ThreadID, line: forDesk(f, line)}
		r.waiting = append(r.waiting, q)
		if slices.Contains(gated, f.Method) {
			q.showAt = time.Now().Add(gateTime)
			r.driver <- slices.Clone(line)
		} else {
			r.show(q)
		}
	case f.Method == "serverRequest/resolved":
		q := cmp.Or(r.find(f.about.RequestID), &request{})
		r.waiting = slices.DeleteFunc(r.waiting, func(other *request) bool { return other == q })
		r.driver <- notification(f.Method, with(f.Params, rpc.Object{"by": q.by}))
		r.toDesk(line)
	default:
		// The rest is the terminal's own business, such as its searches for files.
		if codex.Heeds(f.Method) {
			r.driver <- slices.Clone(line)
		}
		r.toDesk(line)
	}
}

// forDesk takes "don't ask again" off the dialog of a marked command. The rule that Codex would save is one for the mark.
func forDesk(f frame, line []byte) []byte {
	if !codex.IsMarked(f.about.Command) {
		return line
	}
	return with(line, rpc.Object{"params": with(f.Params, rpc.Object{"proposedExecpolicyAmendment": nil, "availableDecisions": nil})})
}

func (r *router) responded(f frame, line []byte) {
	c, desks := r.calls[string(f.ID)]
	if !desks {
		r.driver <- line
		return
	}
	delete(r.calls, string(f.ID))
	switch {
	case f.Error != nil:
	case c.method == "initialize":
		r.hello = f.Result
	case slices.Contains(opens, c.method):
		var opened codex.Opened // without the history, which may be long
		rpc.Decode(f.Result, &opened)
		opened.Stored = c.method != "thread/start"
		r.driver <- notification(codex.DeskOpened, opened)
	}
	if c.desk == r.desk {
		r.toDesk(with(line, rpc.Object{"id": c.id}))
	}
}

func (r *router) fromDriver(line []byte) {
	f := parse(line)
	switch {
	case f.Method == codex.ShowAtDesk:
		r.show(r.find(f.about.RequestID))
	case f.Method == codex.OpenWith:
		rpc.Decode(f.about.Config, &r.opening.config)
		r.opening.known = true
		r.open()
	case f.Method == codex.ClosePlan:
		r.closePlan()
	case f.Method == "":
		if q := r.find(f.ID); q.claim(codex.ByReins) {
			q.answered = true
			r.server <- line
		}
	case f.about.Explains != nil && !r.find(f.about.Explains).claim(codex.ByReins):
		r.driver <- encode(rpc.Object{"id": f.ID, "error": rpc.Error{Code: rpc.CodeInvalidParams, Message: "the refusal came too late"}})
	default:
		r.server <- line
	}
}

func (r *router) fromDesk(line []byte) {
	f := parse(line)
	switch {
	case f.Method == "":
		if q := r.find(f.ID); q.claim(codex.ByDesk) {
			q.answered = true
			// Of those that are not gated, some are never resolved.
			r.waiting = slices.DeleteFunc(r.waiting, func(other *request) bool { return other == q && q.showAt.IsZero() })
			r.server <- with(line, nil) // on one line
		} else { // the terminal has already printed its own answer as the one that counts
			r.toDesk(notification("warning", rpc.Object{"message": "Your answer came too late: reins had already answered, or the turn had ended."}))
		}
	case f.ID == nil:
		r.server <- with(line, nil)
	case f.Method == "initialize" && r.hello != nil:
		r.toDesk(encode(rpc.Object{"id": f.ID, "result": r.hello}))
	case slices.Contains(opens, f.Method) && !r.opening.known:
		r.hold(line)
	default:
		r.called(f, line)
	}
}

// called passes on a request of the desk's.
func (r *router) called(f frame, line []byte) {
	r.lastCall++
	id := "desk-" + strconv.Itoa(r.lastCall)
	r.calls[strconv.Quote(id)] = call{id: f.ID, method: f.Method, desk: r.desk}
	changes := rpc.Object{"id": id}
	switch f.Method {
	case "thread/start", "thread/resume", "thread/fork":
		changes["params"] = with(with(f.Params, codex.Asking()), rpc.Object{"config": with(f.about.Config, r.opening.config)})
	case "thread/settings/update", "turn/start":
		changes["params"] = with(f.Params, codex.Asking())
	case "turn/settings/update": // which has no policy
		changes["params"] = with(f.Params, rpc.Object{"approvalsReviewer": nil})
	case "turn/interrupt": // Escape at a question
		for _, q := range r.waiting {
			if q.thread == f.about.ThreadID {
				q.claim(codex.ByDesk)
			}
		}
	}
	switch f.Method {
	case "turn/start":
		r.driver <- notification(codex.DeskPrompted, rpc.Object{"threadId": f.about.ThreadID})
	case "thread/unsubscribe":
		r.driver <- notification(codex.DeskLeft, rpc.Object{"threadId": f.about.ThreadID})
	}
	r.server <- with(line, changes)
}
