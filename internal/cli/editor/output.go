package editor

import (
	"context"
	"crypto/rand"
	"strings"
	"sync"

	"github.com/reins/reins/api"
)

// output sends one thread's updates to the editor, until ctx ends. Any goroutine may use it.
type output struct {
	conn      *conn
	ctx       context.Context
	sessionID string // as the editor knows it

	mu       sync.Mutex
	lastKind string
	lastID   string
}

// chunk sends part of a message. A blank line separates two messages, as not every editor reads their ids.
func (o *output) chunk(kind api.EventKind, id, text string) {
	if text == "" {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.lastKind == chunkKinds[kind] && o.lastID != id {
		text = "\n\n" + text
	}
	o.lastID = id
	o.send(chunkKinds[kind], object{"messageId": id, "content": textBlock(text)})
}

// note shows a remark of reins' own.
func (o *output) note(text string) { o.noteMarkdown(escape(text)) }

func (o *output) noteMarkdown(markdown string) {
	o.chunk(api.EventMessage, rand.Text(), "> **reins:** "+strings.ReplaceAll(strings.TrimSpace(markdown), "\n", "\n> "))
}

func (o *output) update(kind string, update object) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.send(kind, update)
}

// send needs o.mu.
func (o *output) send(kind string, update object) {
	if o.ctx.Err() == nil {
		update["sessionUpdate"], o.lastKind = kind, kind
		o.conn.notify("session/update", object{"sessionId": o.sessionID, "update": update})
	}
}
