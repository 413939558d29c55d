package model

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// signature stands in for the one that the real API puts on thinking.
const signature = "c2NyaXB0ZWQ="

// events returns the means to send a step's server-sent events. A step that fails has none.
func events(w http.ResponseWriter, step Step) func(name string, data object) {
	if slices.ContainsFunc(step, func(b Block) bool { return b.status != 0 }) {
		return func(string, object) {}
	}
	w.Header().Set("Content-Type", "text/event-stream")
	return func(name string, data object) {
		if name != "" {
			data["type"] = name
			_, _ = fmt.Fprintf(w, "event: %s\n", name)
		}
		raw, _ := json.Marshal(data) // built here, of plain values
		_, _ = fmt.Fprintf(w, "data: %s\n\n", raw)
		_ = http.NewResponseController(w).Flush() // ctx tells when the client has left
	}
}

// each gives send the blocks of content, acts on the others, and reports whether it got to the end.
func (step Step) each(ctx context.Context, w http.ResponseWriter, send func(Block)) bool {
	for _, b := range step {
		switch {
		case ctx.Err() != nil:
			return false
		case b.status != 0:
			writeError(w, b.status, "scripted failure")
			return false
		case b.call != nil:
			b.call()
		case b.kind == "":
			select {
			case <-b.hold:
			case <-ctx.Done():
				return false
			}
		default:
			b.left = ctx.Done()
			send(b)
		}
	}
	return true
}

// play answers req with step, as a stream of events or as one message.
func play(ctx context.Context, w http.ResponseWriter, req Request, step Step) {
	send := func(string, object) {}
	if req.stream {
		send = events(w, step)
	}
	blocks, stop := []object{}, "end_turn"
	msg := object{
		"id": "msg_" + rand.Text(), "type": "message", "role": "assistant", "model": req.Model,
		"content": blocks, "stop_reason": nil, "stop_sequence": nil,
		"usage": object{"input_tokens": InputTokens, "output_tokens": 1},
	}
	send("message_start", object{"message": msg})
	whole := step.each(ctx, w, func(b Block) {
		blocks = append(blocks, b.stream(len(blocks), send))
		if b.kind == "tool_use" {
			stop = "tool_use"
		}
	})
	if !whole {
		return
	}
	usage := object{"input_tokens": InputTokens, "output_tokens": OutputTokens}
	send("message_delta", object{"delta": object{"stop_reason": stop, "stop_sequence": nil}, "usage": usage})
	send("message_stop", object{})
	if !req.stream {
		msg["content"], msg["stop_reason"], msg["usage"] = blocks, stop, usage
		writeJSON(w, http.StatusOK, msg)
	}
}

// stream sends a content block's events and returns the finished block.
func (b Block) stream(index int, send func(string, object)) object {
	block := object{"type": b.kind, b.kind: ""}
	deltaType, member := b.kind+"_delta", b.kind
	if b.kind == "tool_use" {
		block = object{"type": b.kind, "id": "toolu_" + rand.Text(), "name": b.tool, "input": object{}}
		deltaType, member = "input_json_delta", "partial_json"
	}
	send("content_block_start", object{"index": index, "content_block": block})
	for p := range b.deltas {
		send("content_block_delta", object{"index": index, "delta": object{"type": deltaType, member: p}})
	}
	whole := strings.Join(b.parts, "")
	switch b.kind {
	case "tool_use":
		block["input"] = json.RawMessage(whole)
	case "thinking":
		send("content_block_delta", object{"index": index, "delta": object{"type": "signature_delta", "signature": signature}})
		block["thinking"], block["signature"] = whole, signature
	default:
		block["text"] = whole
	}
	if !b.open {
		send("content_block_stop", object{"index": index})
	}
	return block
}
