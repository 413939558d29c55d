package standin

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"github.com/google/uuid"
)

// RecordFile is in the agent's folder. It has a line of JSON for all that it received, printed
// and ran under the prompt work. A line is written before the thing is done.
const RecordFile = "record.jsonl"

const (
	workPrefix    = "work "
	carryOnPrefix = "Your last turn did not finish"
)

var errRateLimited = errors.New("API Error: Request rejected (429)")

// poison makes lines that are no message, and that a careless reader would pay dearly for.
var poison = []func() string{
	func() string { return NotText },
	func() string { return strings.Repeat("[", 250_000) },
	func() string { return strings.Repeat(`{"a":`, 9999) + "0" + strings.Repeat("}", 9999) },
	func() string {
		return `{"type":"assistant","message":{"content":[` + strings.Repeat("{},", 500_000) + `{}]}}`
	},
}

type verdict struct {
	RequestID string `json:"request_id"`
	Response  struct {
		Behavior string `json:"behavior"`
		Message  string `json:"message"`
		Hook     struct {
			Decision string `json:"permissionDecision"`
			Reason   string `json:"permissionDecisionReason"`
		} `json:"hookSpecificOutput"`
	} `json:"response"`
}

func verdictOf(reply json.RawMessage) (request, decision, why string) {
	var v verdict
	_ = json.Unmarshal(reply, &v) // no verdict, no yes
	return v.RequestID, cmp.Or(v.Response.Behavior, v.Response.Hook.Decision), cmp.Or(v.Response.Message, v.Response.Hook.Reason)
}

func (a *agent) note(what, text, decision, why string) error {
	file, err := os.OpenFile(RecordFile, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	line := object{"process": os.Getpid(), "what": what, "text": text, "decision": decision, "why": why}
	return errors.Join(json.NewEncoder(file).Encode(line), file.Close())
}

// received records a prompt or an answer as it comes in, whether or not anything waits for it.
func (a *agent) received(f frame) error {
	if text := f.text(); f.Type == "user" && strings.HasPrefix(text, workPrefix) {
		return a.note("prompt", text, "", "")
	}
	if request, decision, why := verdictOf(f.Response); a.calls[request] != "" && decision != "" {
		return a.note("answer", a.calls[request], decision, why)
	}
	return nil
}

func (a *agent) work(tag string, steps []string) error {
	for i, step := range steps {
		time.Sleep(rand.N(20 * time.Millisecond))
		name := fmt.Sprintf("%s.%d", tag, i)
		if step == "fail" {
			return errRateLimited
		}
		if step == "junk" {
			a.put(poison[rand.N(len(poison))]() + "\n")
			continue
		}
		if step != "say" {
			if err := a.call(step, name); err != nil {
				return err
			}
			continue
		}
		if err := a.note("print", name, "", ""); err != nil {
			return err
		}
		a.message(name, 0)
	}
	return a.note("end", tag, "", "")
}

// call asks permission for a command as Claude does: of the hook, and then of a person. To run it is to record it.
func (a *agent) call(step, name string) error {
	command := "note " + step + " " + name
	id, input := "toolu_"+uuid.NewString(), object{"command": command}
	if step == "deep" { // as deep as a line can be and still be read
		input["extra"] = json.RawMessage(strings.Repeat("[", 9995) + strings.Repeat("]", 9995))
	}
	if err := a.block("assistant", command, object{"type": "tool_use", "id": id, "name": "Bash", "input": input}); err != nil {
		return err
	}
	var requests []object
	for _, m := range a.hooks["PreToolUse"] {
		for _, callback := range m.Callbacks {
			requests = append(requests, object{"subtype": "hook_callback", "callback_id": callback, "tool_use_id": id, "input": object{
				"hook_event_name": "PreToolUse", "cwd": a.cwd, "tool_name": "Bash", "tool_input": input,
			}})
		}
	}
	requests = append(requests, object{"subtype": "can_use_tool", "tool_name": "Bash", "tool_use_id": id, "input": input})
	decision := ""
	for ; decision == "" && len(requests) > 0; requests = requests[1:] {
		request := uuid.NewString()
		a.calls[request] = command
		reply, err := a.askAs(request, requests[0])
		if err != nil {
			return err
		}
		a.write("control_response", object{"response": reply}) // the echo, by which Claude confirms an answer
		_, decision, _ = verdictOf(reply)
	}
	result := "refused " + command
	if decision == "allow" {
		result = "ran " + command
		if err := a.note("ran", command, "", ""); err != nil {
			return err
		}
	}
	return a.block("user", result, object{"type": "tool_result", "tool_use_id": id, "content": result, "is_error": decision != "allow"})
}

// block prints a message of one block, which the log should show as text.
func (a *agent) block(role, text string, block object) error {
	if err := a.note("print", text, "", ""); err != nil {
		return err
	}
	a.say(role, object{"parent_tool_use_id": nil, "message": object{"id": "msg_" + uuid.NewString(), "role": role, "content": []object{block}}})
	return nil
}
