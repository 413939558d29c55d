package standin

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"strings"

	"github.com/google/uuid"
)

// turn wraps a script's output in the frames that Claude sends around any turn.
func (a *agent) turn(prompt frame) error {
	text := prompt.text()
	a.state("running")
	a.lifecycle(prompt, "started")
	if err := a.hook("UserPromptSubmit", object{"prompt": text}); err != nil {
		return err
	}
	a.say("system", object{
		"subtype": "init", "cwd": a.cwd, "model": "stand-in", "permissionMode": a.mode,
		"tools": []string{}, "slash_commands": []string{}, "mcp_servers": []string{},
	})
	if a.replay {
		a.write("user", object{
			"uuid": cmp.Or(prompt.UUID, uuid.NewString()), "session_id": a.session,
			"message": prompt.Message, "parent_tool_use_id": nil, "isReplay": true,
		})
	}
	result := object{
		"subtype": "success", "is_error": false, "terminal_reason": "completed", "result": "ok",
		"num_turns": 1, "total_cost_usd": 0, "duration_ms": 1, "duration_api_ms": 1,
		"usage": object{"input_tokens": 0, "output_tokens": 0}, "modelUsage": object{}, "permission_denials": []object{},
	}
	if err := a.perform(text); errors.Is(err, errRateLimited) {
		maps.Copy(result, object{"is_error": true, "terminal_reason": "api_error", "api_error_status": 429, "result": err.Error()})
	} else if err != nil {
		return err
	} else if err := a.hook("Stop", object{"stop_hook_active": false, "last_assistant_message": "ok"}); err != nil {
		return err
	}
	a.say("result", result)
	a.lifecycle(prompt, "completed")
	a.state("idle")
	return nil
}

// text returns a prompt's words. Of blocks that is the last, as attachments come first.
func (f frame) text() string {
	var message struct {
		Content any `json:"content"`
	}
	_ = json.Unmarshal(f.Message, &message) // no message, no text
	if blocks, _ := message.Content.([]any); len(blocks) > 0 {
		last, _ := blocks[len(blocks)-1].(object)
		message.Content = last["text"]
	}
	text, _ := message.Content.(string)
	return text
}

func (a *agent) lifecycle(prompt frame, state string) {
	if prompt.UUID != "" {
		a.say("command_lifecycle", object{"command_uuid": prompt.UUID, "state": state})
	}
}

func (a *agent) state(state string) {
	if os.Getenv("CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS") != "" {
		a.say("system", object{"subtype": "session_state_changed", "state": state})
	}
}

func (a *agent) hook(event string, input object) error {
	input["hook_event_name"], input["session_id"], input["transcript_path"] = event, a.session, a.transcript
	input["cwd"], input["permission_mode"] = a.cwd, a.mode
	for _, m := range a.hooks[event] {
		for _, id := range m.Callbacks {
			if _, err := a.ask(object{"subtype": "hook_callback", "callback_id": id, "input": input}); err != nil {
				return err
			}
		}
	}
	return nil
}

var filler = strings.Repeat("x", 32<<10)

// message prints an assistant message without holding it in memory. Its text is
// literal, which goes between the quotes as it is, and then pad times x.
func (a *agent) message(literal string, pad int) {
	a.put(`{"type":"assistant","message":{"id":"msg_` + uuid.NewString() +
		`","role":"assistant","model":"stand-in","content":[{"type":"text","text":"` + literal)
	for ; pad > 0; pad -= len(filler) {
		a.put(filler[:min(pad, len(filler))])
	}
	a.put(`"}]},"parent_tool_use_id":null,"session_id":"` + a.session + `","uuid":"` + uuid.NewString() + "\"}\n")
	_ = a.out.Flush()
}
