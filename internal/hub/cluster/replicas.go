package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/hub/trouble"
	"github.com/reins/reins/internal/link"
)

// noteSlack is what the way there and back may add to a request's patience.
const noteSlack = time.Second

// Post carries notes. The store is the real one.
type Post interface {
	Send(replica string, body []byte)
	Notes() <-chan store.Note
	Watch(topics ...store.Topic) (<-chan struct{}, func())
}

// Replicas is the way to the others.
type Replicas struct {
	post    Post
	trouble *trouble.Monitor
	log     *slog.Logger
	replies link.Waiting[Note]
}

func NewReplicas(post Post, trouble *trouble.Monitor, log *slog.Logger) *Replicas {
	return &Replicas{post: post, trouble: trouble, log: log}
}

// Send never waits. Without a replica's name, the note goes to all the others.
func (r *Replicas) Send(replica string, n Note) {
	if body, err := json.Marshal(n); err == nil { // all of it was read from JSON
		r.post.Send(replica, body)
	}
}

// Request has another replica serve a request about the note's host. It fails with [link.ErrNoReply] after the note's
// patience, or soon after moved says that the host's link is no longer there. moved is asked whenever the host changes, and may be nil.
func (r *Replicas) Request(ctx context.Context, replica string, request Note, moved func() bool) (Note, error) {
	request.ID = ids.New()
	replied, forget := r.replies.Expect(request.ID)
	defer forget()
	changed, stop := r.post.Watch(store.TopicHost(request.Host))
	defer stop()
	r.Send(replica, request)
	for over := time.After(request.Patience + noteSlack); ; {
		select {
		case reply := <-replied:
			if reply.Problem != nil {
				return reply, reply.Problem
			} else if reply.Silent {
				return reply, link.ErrNoReply
			}
			return reply, nil
		case <-ctx.Done():
			return Note{}, ctx.Err()
		case <-over:
			return Note{}, link.ErrNoReply
		case <-changed:
			if moved != nil && moved() {
				changed, over = nil, time.After(noteSlack) // for a reply that is on its way
			}
		}
	}
}

// Handler serves the notes that come from other replicas.
type Handler interface {
	// Serve answers a request. It has a goroutine of its own.
	Serve(ctx context.Context, request Note) (reply Note, err error)
	// Take takes a note that wants no reply. It must not wait.
	Take(from string, n Note)
}

// Listen runs until ctx ends. It waits for nothing but notes, so that one stalled link holds up no other.
func (r *Replicas) Listen(ctx context.Context, handler Handler) {
	var requests sync.WaitGroup
	defer requests.Wait()
	for {
		var got store.Note
		select {
		case <-ctx.Done():
			return
		case got = <-r.post.Notes():
		}
		var n Note
		if err := json.Unmarshal(got.Body, &n); err != nil {
			r.log.Warn("could not read a note from another replica", "replica", got.From, "error", err)
			continue
		}
		switch {
		case n.ID != "":
			requests.Go(func() { r.Send(got.From, r.replyTo(ctx, n, handler)) })
		case n.ReplyTo != "":
			r.replies.Deliver(n.ReplyTo, n)
		default:
			handler.Take(got.From, n)
		}
	}
}

func (r *Replicas) replyTo(ctx context.Context, request Note, handler Handler) Note {
	reply, err := handler.Serve(ctx, request)
	reply.ReplyTo = request.ID
	reply.Silent = errors.Is(err, link.ErrNoReply) || errors.Is(err, context.Canceled)
	if err != nil && !reply.Silent {
		reply.Problem = r.trouble.Explain(err)
	}
	return reply
}
