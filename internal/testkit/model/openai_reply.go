package model

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
)

// playResponses answers with step as the Responses API does, for Codex.
func playResponses(ctx context.Context, w http.ResponseWriter, _ Request, step Step) {
	emit := events(w, step)
	send := func(event string, data object) {
		data["type"] = "response." + event
		emit("", data)
	}
	id := "resp_" + rand.Text()
	send("created", object{"response": object{"id": id}})
	if !step.each(ctx, w, func(b Block) { b.item(send) }) {
		return
	}
	usage := object{"input_tokens": InputTokens, "output_tokens": OutputTokens, "total_tokens": InputTokens + OutputTokens}
	send("completed", object{"response": object{"id": id, "usage": usage}})
}

func (b Block) item(send func(string, object)) {
	whole := strings.Join(b.parts, "")
	var it object
	switch b.kind {
	case "text":
		it = object{"type": "message", "role": "assistant", "id": "msg_" + rand.Text(), "content": []object{}}
		send("output_item.added", object{"item": it})
		for p := range b.deltas {
			send("output_text.delta", object{"delta": p})
		}
		if b.open {
			return
		}
		it["content"] = []object{{"type": "output_text", "text": whole}}
	case "thinking":
		it = object{"type": "reasoning", "id": "rs_" + rand.Text(), "summary": []object{}}
		send("output_item.added", object{"item": it})
		send("reasoning_summary_text.delta", object{"summary_index": 0, "delta": whole})
		it["summary"] = []object{{"type": "summary_text", "text": whole}}
	case "search":
		it = object{"type": "tool_search_call", "call_id": "call_" + rand.Text(), "execution": "client", "arguments": object{"query": whole, "limit": 100}}
	case "freeform":
		it = object{"type": "custom_tool_call", "call_id": "call_" + rand.Text(), "name": b.tool, "input": whole}
	default:
		it = object{"type": "function_call", "call_id": "call_" + rand.Text(), "name": b.tool, "arguments": whole}
		if namespace, name, ok := strings.Cut(b.tool, "."); ok {
			it["namespace"], it["name"] = namespace, name
		}
	}
	send("output_item.done", object{"item": it})
}

// playChat answers with step as the Chat Completions API does, for OpenCode.
func playChat(ctx context.Context, w http.ResponseWriter, req Request, step Step) {
	emit, id, calls := events(w, step), "chat_"+rand.Text(), 0
	send := func(delta object, finish, usage any) {
		choice := object{"index": 0, "delta": delta, "finish_reason": finish}
		emit("", object{"id": id, "object": "chat.completion.chunk", "created": 1, "model": req.Model, "choices": []object{choice}, "usage": usage})
	}
	send(object{"role": "assistant"}, nil, nil)
	whole := step.each(ctx, w, func(b Block) {
		for p := range b.deltas {
			switch b.kind {
			case "text":
				send(object{"content": p}, nil, nil)
			case "thinking":
				send(object{"reasoning_content": p}, nil, nil)
			default:
				call := object{"index": calls, "id": "call_" + rand.Text(), "type": "function", "function": object{"name": b.tool, "arguments": p}}
				calls++
				send(object{"tool_calls": []object{call}}, nil, nil)
			}
		}
	})
	if !whole {
		return
	}
	finish := "stop"
	if calls > 0 {
		finish = "tool_calls"
	}
	send(object{}, finish, object{"prompt_tokens": InputTokens, "completion_tokens": OutputTokens, "total_tokens": InputTokens + OutputTokens})
	_, _ = fmt.Fprint(w, "data: [DONE]\n\n")
}
