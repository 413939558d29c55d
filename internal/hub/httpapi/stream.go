package httpapi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/auth"
	"github.com/reins/reins/internal/hub/live"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/hub/trouble"
)

const (
	eventStream = "text/event-stream"

	maxWaitSeconds = 25 // of a poll, which is under the time that proxies allow a response

	streamPing = 15 * time.Second

	// A stream whose client has stalled holds what it has read and what it is writing, so both are small: see [live.PageBytes].
	streamBufferBytes = 32 << 10
)

// streams opens responses of server-sent events.
type streams struct {
	store   *store.Store
	users   *auth.Users
	trouble *trouble.Monitor
}

func wantsStream(r *http.Request) bool { return strings.Contains(r.Header.Get("Accept"), eventStream) }

// stream is one response of server-sent events. It is woken and then reads the
// store past its own cursor, so a slow client only falls behind.
type stream struct {
	users   *auth.Users
	monitor *trouble.Monitor

	ctx     context.Context
	w       http.ResponseWriter
	control *http.ResponseController
	pending bytes.Buffer
	err     error // of the first write that failed; nothing is written after it
	changed <-chan struct{}
	revoked <-chan struct{}
	close   func()
	trouble *api.Failure // as last sent

	poll bool // it ends with its first news, or after wait
	wait time.Duration
	news bool
}

func (all streams) open(w http.ResponseWriter, r *http.Request, topics ...store.Topic) (*stream, error) {
	wait := r.URL.Query().Get("wait")
	seconds, err := strconv.Atoi(cmp.Or(wait, "0"))
	if err != nil || seconds < 0 || seconds > maxWaitSeconds {
		return nil, problem.New(api.CodeInvalid, "wait is a whole number of seconds from 0 to %d.", maxWaitSeconds)
	}
	changed, stopChanges := all.store.Watch(append(topics, trouble.Topic)...)
	revoked, stopRevoked := all.users.Watch(tokenOf(r.Context()))
	w.Header().Set("Content-Type", eventStream)
	w.Header().Set("X-Accel-Buffering", "no")
	return &stream{
		users: all.users, monitor: all.trouble,
		ctx: r.Context(), w: w, control: http.NewResponseController(w), changed: changed, revoked: revoked,
		close: func() { stopChanges(); stopRevoked() }, poll: wait != "", wait: time.Duration(seconds) * time.Second,
	}, nil
}

// send buffers a message. data is compact JSON, so it has no line break.
func (s *stream) send(name, id string, data []byte) {
	s.begin(name, id)
	s.write(data)
	s.end()
}

func (s *stream) begin(name, id string) {
	if name != "" {
		s.pending.WriteString("event: " + name + "\n")
	}
	if id != "" {
		s.pending.WriteString("id: " + id + "\n")
	}
	s.pending.WriteString("data: ")
}

// write adds to a message, and waits for the client whenever the buffer is full.
func (s *stream) write(data []byte) {
	for piece := range slices.Chunk(data, streamBufferBytes) {
		s.pending.Write(piece)
		if s.pending.Len() >= streamBufferBytes && s.flush() != nil {
			return
		}
	}
}

func (s *stream) end() { s.pending.WriteString("\n\n") }

func (s *stream) sendJSON(name, id string, v any) {
	if data, err := json.Marshal(v); err == nil { // all that we send was read from JSON
		s.send(name, id, data)
	}
}

func (s *stream) flush() error {
	if s.err == nil && s.pending.Len() > 0 {
		s.err = s.writePending()
	}
	s.pending.Reset()
	return s.err
}

func (s *stream) writePending() error {
	select { // also in the middle of a long catch-up
	case <-s.revoked:
		if !s.entitled() {
			return context.Canceled
		}
	default:
	}
	if tokenOf(s.ctx).Expired(time.Now()) {
		return context.Canceled
	}
	_ = s.control.SetWriteDeadline(time.Now().Add(stallTime))
	if _, err := s.pending.WriteTo(s.w); err != nil {
		return err
	}
	return s.control.Flush()
}

func (s *stream) entitled() bool { return s.users.Recheck(tokenOf(s.ctx)) == nil }

// run calls catchUp now and after every change, until that fails, the client
// leaves, its token ends or changes its role, or a poll is over. A client that is cut off resumes from its cursor.
func (s *stream) run(catchUp func() error, deltas *live.Subscription) {
	// The token may have been revoked between its check and the watch.
	if !s.entitled() {
		return
	}
	token := tokenOf(s.ctx)
	var expired <-chan time.Time
	if token.ExpiresAt != nil {
		expired = time.After(time.Until(*token.ExpiresAt))
	}
	ping := time.NewTicker(streamPing)
	defer ping.Stop()
	var over <-chan time.Time
	if s.poll {
		over = time.After(s.wait)
	}
	var arrived <-chan struct{}
	if deltas != nil {
		arrived = deltas.Arrived()
	}
	for err := catchUp(); err == nil; {
		s.sendTrouble()
		if s.flush() != nil || s.poll && s.news {
			return
		}
		select {
		case <-over:
			return
		case <-s.ctx.Done():
			return
		case <-s.revoked:
			if !s.entitled() {
				return
			}
		case <-expired:
			return
		case <-s.changed:
			err = catchUp()
		case <-ping.C:
			s.send("ping", "", []byte("{}"))
		case <-arrived:
			batch := deltas.Take()
			// What was stored before these pieces goes first.
			select {
			case <-s.changed:
				err = catchUp()
			default:
			}
			for _, delta := range batch {
				s.sendJSON("delta", "", delta)
				s.news = true
			}
		}
	}
}

// sendTrouble tells the client when the hub's trouble has begun or ended.
func (s *stream) sendTrouble() {
	now := s.monitor.Current()
	if now != s.trouble {
		s.sendJSON("trouble", "", now)
		s.trouble = now
	}
}

// position reads a stream's cursor, which is a number with or without a scope and a slash before it.
func position(r *http.Request) (scope string, n int64, given bool, err error) {
	cursor := cmp.Or(r.Header.Get("Last-Event-ID"), r.URL.Query().Get("after"))
	if cursor == "" {
		return "", 0, false, nil
	}
	scope, number, scoped := strings.Cut(cursor, "/")
	if !scoped {
		scope, number = "", cursor
	}
	if n, err = strconv.ParseInt(number, 10, 64); err != nil || n < 0 {
		return "", 0, false, problem.New(api.CodeInvalid, "%q is not a place in this stream.", text.Line(cursor, 60))
	}
	return scope, n, true, nil
}
