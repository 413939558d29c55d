package httpapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/live"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
)

// follower is one reader of a session's stream.
type follower struct {
	*stream
	store  *store.Store
	id     string
	after  int64
	native bool
	shown  []byte // the session, as last sent
}

func (g eventRoutes) followSession(w http.ResponseWriter, r *http.Request) error {
	id, err := g.sessionID(r.PathValue("id"))
	if err != nil {
		return err
	}
	scope, after, _, err := position(r)
	if err != nil {
		return err
	}
	if scope != "" && scope != id {
		return problem.New(api.CodeInvalid, "Last-Event-ID is from another session.")
	}
	native, _ := strconv.ParseBool(r.URL.Query().Get("native"))
	// A poll would take the text so far for news each time, and never wait.
	deltas, unsubscribe := g.deltas.Subscribe(id, !r.URL.Query().Has("wait"))
	defer unsubscribe()
	s, err := g.streams.open(w, r, store.TopicSession(id), store.TopicHosts)
	if err != nil {
		return err
	}
	f := follower{stream: s, store: g.streams.store, id: id, after: after, native: native}
	defer f.close()
	f.run(f.catchUp, deltas)
	return nil
}

func (f *follower) catchUp() error {
	if !f.native {
		if err := f.sendPage(f.store.Latest(f.id, f.after)); err != nil {
			return err
		}
	}
	s, err := f.store.Session(f.id)
	if errors.Is(err, store.ErrNotFound) {
		f.send("removed", "", []byte("{}"))
		return errors.Join(err, f.flush())
	} else if err != nil {
		return err
	}
	if s.LastSeq > f.after {
		if err := f.sendEvents(); err != nil {
			return err
		}
	}
	doc, err := json.Marshal(s.Session)
	if err == nil && !bytes.Equal(doc, f.shown) {
		f.send("session", "", doc)
		f.shown, f.news = doc, f.news || f.shown != nil
	}
	return err
}

func (f *follower) sendEvents() error {
	for {
		events, more, err := f.store.EventStarts(f.id, f.after, live.PageRows, live.PageBytes, f.native)
		if err != nil {
			return err
		}
		if err := f.sendPage(events); err != nil || !more {
			return err
		}
	}
}

func (f *follower) sendPage(events []store.Event) error {
	for _, stored := range events {
		if err := f.sendEvent(stored); err != nil {
			return err
		}
		f.after, f.news = stored.Seq, true
	}
	return f.flush()
}

// sendEvent reads a long event a part at a time, as the client takes it.
func (f *follower) sendEvent(stored store.Event) (err error) {
	f.begin("", f.id+"/"+strconv.FormatInt(stored.Seq, 10))
	part := stored.Doc
	for read := len(part); read < stored.Size; read += len(part) {
		f.write(part)
		if f.err != nil {
			return f.err
		}
		if part, err = f.store.EventPart(f.id, stored.Seq, read, live.PageBytes); err != nil || len(part) == 0 {
			return cmp.Or(err, store.ErrNotFound)
		}
	}
	if len(stored.Native) == 0 {
		f.write(part)
	} else {
		native, _ := json.Marshal(string(stored.Native)) // a string always can be
		f.write(bytes.TrimSuffix(part, []byte("}")))
		f.pending.WriteString(`,"native":`)
		f.write(native)
		f.pending.WriteString("}")
	}
	f.end()
	return f.err
}
