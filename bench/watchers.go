package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/reins/reins/api"
)

// watcher reads a stream of the hub. It picks out only what it checks, as its CPU time is taken from the hub's.
type watcher struct {
	run *simRun // nil for the stream over all sessions

	mu     sync.Mutex
	log    logCheck
	cursor int64
	seen   map[string]*int64 // each session's last_seq
}

// logCheck fails on an event that is lost, doubled or out of order.
type logCheck struct {
	seq      int64
	messages int
}

func (c *logCheck) next(doc []byte) error {
	c.seq++
	if number(doc, `"seq":`) != c.seq {
		return fmt.Errorf("in the place of event %d came %.100s", c.seq, doc)
	}
	if !bytes.Contains(doc[:min(len(doc), 120)], []byte(`"kind":"message"`)) {
		return nil
	}
	c.messages++
	if number(doc, `"text":"`) != int64(c.messages) {
		return fmt.Errorf("in the place of message %d came %.150s", c.messages, doc)
	}
	return nil
}

// number reads the digits that follow a mark, or returns 0.
func number(doc []byte, mark string) (n int64) {
	_, rest, _ := bytes.Cut(doc, []byte(mark))
	for ; len(rest) > 0 && '0' <= rest[0] && rest[0] <= '9'; rest = rest[1:] {
		n = 10*n + int64(rest[0]-'0')
	}
	return n
}

// lines calls fn with the data of each unnamed message, until the stream ends.
func (c *client) lines(ctx context.Context, path string, fn func([]byte) error) error {
	body, err := c.open(ctx, path, "text/event-stream", nil)
	if err != nil {
		return err
	}
	defer body.Close()
	stream := bufio.NewReaderSize(body, 256<<10)
	for named := false; ; {
		line, err := stream.ReadSlice('\n')
		if err != nil {
			return err
		}
		if data, ok := bytes.CutPrefix(line, []byte("data: ")); ok && !named {
			if err := fn(data); err != nil {
				return err
			}
		}
		named = len(line) > 1 && (named || bytes.HasPrefix(line, []byte("event: ")))
	}
}

func (w *watcher) watch(ctx context.Context, c *client) error {
	path := "/api/v1/events?after=0"
	if w.run != nil {
		path = "/api/v1/sessions/" + w.run.session + "/events"
	}
	err := c.lines(ctx, path, func(doc []byte) error {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.run != nil {
			return w.log.next(doc)
		}
		return w.change(doc)
	})
	if ctx.Err() != nil {
		return nil
	}
	return fmt.Errorf("watch %s: %w", path, err)
}

func (w *watcher) change(doc []byte) error {
	_, session, ok := bytes.Cut(doc[:min(len(doc), 120)], []byte(`"session":{"id":"`))
	if !ok {
		return nil
	}
	id, _, _ := bytes.Cut(session, []byte(`"`))
	last := w.seen[string(id)]
	if last == nil {
		last = new(int64)
		w.seen[string(id)] = last
	}
	cursor, seq := number(doc, "/"), number(doc[max(0, len(doc)-120):], `"last_seq":`)
	if cursor <= w.cursor || seq < *last {
		return fmt.Errorf("after the cursor %d and event %d of its session came %s", w.cursor, *last, doc)
	}
	w.cursor, *last = cursor, seq
	return nil
}

// behind says what the watcher has yet to hear of, given the length of each log.
func (w *watcher) behind(lengths map[string]int64) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for id, length := range lengths {
		if last := w.seen[id]; w.run == nil && (last == nil || *last != length) || w.run != nil && w.run.session == id && w.log.seq != length {
			return fmt.Errorf("a watcher has not heard of event %d of session %s", length, id)
		}
	}
	return nil
}

var errEnough = errors.New("enough")

// checkLog reads a session's whole log from the hub.
func (r *simRun) checkLog(ctx context.Context, c *client, s api.Session) error {
	var log logCheck
	err := c.lines(ctx, "/api/v1/sessions/"+s.ID+"/events", func(doc []byte) error {
		if err := log.next(doc); err != nil || log.seq < s.LastSeq {
			return err
		}
		return errEnough
	})
	if !errors.Is(err, errEnough) {
		return fmt.Errorf("session %s: %w", s.ID, err)
	}
	if log.messages != r.messages {
		return fmt.Errorf("session %s: the log has %d of %d messages", s.ID, log.messages, r.messages)
	}
	return nil
}
