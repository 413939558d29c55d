package hub

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
)

const streamBatch = 500

type eventQuery struct {
	Target
	Paged
	Last   int   `query:"last" minimum:"0" maximum:"1000" doc:"The final so many, in place of the first after 'after'."`
	Before int64 `query:"before" minimum:"0" doc:"With 'last': those before this seq."`
	Native bool  `query:"native" doc:"Include the agent's own lines."`
}

func (r router) eventRoutes() {
	op := operation("listEvents", "GET /sessions/{id}/events", "Read or follow a session's log")
	op.Description = "With `Accept: text/event-stream` this streams from `after` or `Last-Event-ID`. Unnamed messages are events, with the id " +
		"`<session>/<seq>`. `delta` is text as it is written. `session` follows the events that it includes. `removed` ends the stream. `ping` comes every 15 s."
	op.Middlewares = huma.Middlewares{func(ctx huma.Context, next func(huma.Context)) {
		if !strings.Contains(ctx.Header("Accept"), eventStream) {
			next(ctx)
			return
		}
		req, w := humago.Unwrap(ctx)
		r.plain(r.followSession)(w, req)
	}}
	handle(r, op, r.listEvents)
	wait := &huma.Param{
		Name: "wait", In: "query", Schema: &huma.Schema{Type: "integer", Minimum: new(0.0), Maximum: new(float64(maxWaitSeconds))},
		Description: "For proxies that buffer: end the stream as soon as it holds news, or after this many seconds.",
	}
	described := r.api.OpenAPI().Paths[op.Path].Get
	described.Parameters = append(described.Parameters, wait)
	described.Responses["200"].Content[eventStream] = &huma.MediaType{
		Schema: &huma.Schema{AnyOf: []*huma.Schema{r.schema(api.Event{}), r.schema(api.Delta{}), r.schema(api.Session{})}},
	}

	feed := operation("watch", "GET /events", "Follow changes to all sessions, asks and hosts")
	feed.Parameters = []*huma.Param{{
		Name: "after", In: "query", Schema: &huma.Schema{Type: "string"},
		Description: "A change's cursor; Last-Event-ID does too. Without one the stream starts now: list things once 'ready' has come.",
	}, wait}
	r.handleRaw(feed, http.StatusOK, map[string]*huma.MediaType{eventStream: {Schema: r.schema(api.Change{})}}, r.followAll)
}

func (h *Hub) listEvents(_ context.Context, in *eventQuery) (api.Page[api.Event], error) {
	p := api.Page[api.Event]{Items: []api.Event{}}
	id, err := h.sessionID(in.ID)
	if err != nil {
		return p, err
	}
	var (
		rows []store.Event
		more bool
	)
	if in.Last > 0 {
		rows, err = h.store.EventsBefore(id, cmp.Or(in.Before, math.MaxInt64), in.Last, in.Native)
		slices.Reverse(rows)
	} else {
		rows, more, err = h.store.Events(id, in.After, in.Limit, in.Native)
	}
	if err != nil {
		return p, err
	}
	for _, row := range rows {
		ev, err := row.Decode()
		if err != nil {
			return p, err
		}
		p.Items = append(p.Items, ev)
	}
	if more {
		p.Next = strconv.FormatInt(rows[len(rows)-1].Seq, 10)
	}
	return p, nil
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

// follower is one reader of a session's stream.
type follower struct {
	*stream
	id     string
	after  int64
	native bool
	shown  []byte // the session, as last sent
}

func (h *Hub) followSession(w http.ResponseWriter, r *http.Request) error {
	id, err := h.sessionID(r.PathValue("id"))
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
	deltas, unsubscribe := h.deltas.subscribe(id, !r.URL.Query().Has("wait"))
	defer unsubscribe()
	s, err := h.openStream(w, r, store.TopicSession(id), store.TopicHosts)
	if err != nil {
		return err
	}
	f := follower{stream: s, id: id, after: after, native: native}
	defer f.close()
	f.run(f.catchUp, deltas)
	return nil
}

func (f *follower) catchUp() error {
	if !f.native {
		if err := f.sendPage(f.hub.store.Latest(f.id, f.after)); err != nil {
			return err
		}
	}
	s, err := f.hub.store.Session(f.id)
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
		events, more, err := f.hub.store.EventStarts(f.id, f.after, streamBatch, streamPageBytes, f.native)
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
		if f.write(part); f.err != nil {
			return f.err
		}
		if part, err = f.hub.store.EventPart(f.id, stored.Seq, read, streamPageBytes); err != nil || len(part) == 0 {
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
