package editor

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/reins/reins/api"
)

// thread is a session that the editor has open.
type thread struct {
	s      *server
	ctx    context.Context
	stop   context.CancelFunc
	id     string // as the editor knows it
	folder string // the editor's

	// mu is held across a write to the hub, so that its event is not handled before its reply is.
	mu      sync.Mutex
	ended   error
	session api.Session
	seq     int64  // of the newest event
	mode    string // as the editor shows it, since the event modeSeq
	modeSeq int64
	offline bool
	turns   []*turn
	failure error // of the turn that is ending

	streamed map[string]*strings.Builder // by block; nil once its event has come

	out   *output
	calls *toolCalls
	asks  *askSet
}

func (s *server) newThread(id string, session api.Session, folder string) *thread {
	t := &thread{s: s, id: id, folder: folder, session: session, mode: wantedMode(session), streamed: map[string]*strings.Builder{}}
	t.ctx, t.stop = context.WithCancel(s.ctx)
	t.out = &output{conn: &s.conn, ctx: t.ctx, sessionID: id}
	t.calls = &toolCalls{
		out: t.out, download: t.download, session: &t.session, folder: folder, otherCopy: s.New.Cwd != "", open: map[string]bool{},
	}
	t.asks = &askSet{s: s, ctx: t.ctx, sessionID: id, out: t.out, calls: t.calls}
	s.stateMu.Lock()
	defer s.stateMu.Unlock()
	if old := s.threads[id]; old != nil {
		old.stop()
		delete(s.threads, id)
	}
	return t
}

// open makes the thread known, runs greet, and then follows the log after a seq.
func (t *thread) open(after int64, greet func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.s.stateMu.Lock()
	t.s.threads[t.id] = t
	t.s.stateMu.Unlock()
	greet()
	id := t.session.ID
	t.s.tasks.Go(func() { t.follow(id, after) })
}

func (t *thread) follow(id string, after int64) {
	defer t.stop()
	opts := api.FollowOptions{After: after, Reconnect: api.Reconnect{
		Wait:     true,
		Lost:     func(error) { t.out.note("Lost the hub; waiting for it. The agent keeps working.") },
		Regained: func() { t.out.note("The hub is back.") },
	}}
	for u, err := range t.s.hub.Follow(t.ctx, id, opts) {
		t.mu.Lock()
		switch {
		case err != nil:
			t.close(err)
		case u.Event != nil:
			t.event(*u.Event)
		case u.Delta != nil:
			t.delta(*u.Delta)
		case u.Session != nil && u.Session.LastSeq >= t.seq: // else a newer one is on its way
			t.changed(*u.Session)
		}
		t.mu.Unlock()
	}
}

func (t *thread) close(err error) {
	if errors.Is(err, context.Canceled) {
		err = errors.New("this thread was closed, and its session goes on")
	} else {
		t.out.note("No longer following the session: " + err.Error())
	}
	t.ended = err
	t.endTurns(func(*turn) bool { return true }, "", err)
}

// changed takes the session as it is after all events so far.
func (t *thread) changed(now api.Session) {
	if now.Title != t.session.Title {
		t.out.update("session_info_update", object{"title": now.Title})
	}
	if mode := wantedMode(now); mode != t.mode && now.LastSeq >= t.modeSeq {
		t.mode = mode
		t.out.update("current_mode_update", object{"currentModeId": mode})
	}
	if !now.HostOnline && !t.offline {
		t.out.note("Host " + now.HostName + " is offline; waiting for it.")
	} else if now.HostOnline && t.offline {
		t.out.note("Host " + now.HostName + " is back.")
	}
	t.session, t.offline = now, !now.HostOnline
	if now.State != api.StateWorking && now.QueuedPrompts == 0 {
		t.endDeliveredTurns(now.State) // a prompt that the agent took without starting a turn
	}
	if now.HeldPrompts > 0 {
		t.endHeld(now)
	}
	if t.offline {
		t.endTurns(func(turn *turn) bool { return turn.cancelled }, stopCancelled, nil)
	}
	// Not before now, or a replay would ask questions that were answered long ago.
	t.asks.presentAll()
}
