package demo

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	wordTime    = 30 * time.Millisecond // about a model's pace
	commandTime = time.Minute
	maxOutput   = 16 << 10
)

// errRefused is a no from a person or from the gate. ACP does not say which.
var errRefused = errors.New("permission was refused")

// turn is what a script can do. Once it is cancelled, it says nothing and every call is refused.
type turn struct {
	*server
	ctx          context.Context
	session, cwd string
}

func (t *turn) update(kind string, update object) {
	update["sessionUpdate"] = kind
	t.send(object{"method": "session/update", "params": object{"sessionId": t.session, "update": update}})
}

func (t *turn) say(text string)   { t.stream("agent_message_chunk", text) }
func (t *turn) think(text string) { t.stream("agent_thought_chunk", text) }

func (t *turn) stream(kind, text string) {
	id := rand.Text()
	for word := range strings.SplitAfterSeq(text, " ") {
		select {
		case <-t.ctx.Done():
			return
		case <-time.After(wordTime):
			t.update(kind, object{"messageId": id, "content": object{"type": "text", "text": word}})
		}
	}
}

// call announces a tool call, asks for permission as any agent must, and only then does the work.
func (t *turn) call(tool object, work func() (string, error)) (output string, err error) {
	if t.ctx.Err() != nil {
		return "", errRefused
	}
	id, chosen := rand.Text(), make(chan string, 1)
	tool["toolCallId"], tool["status"] = id, "pending"
	t.update("tool_call", maps.Clone(tool))
	t.waiting.Store(id, chosen)
	t.send(object{"id": id, "method": "session/request_permission", "params": object{
		"sessionId": t.session, "toolCall": tool,
		"options": []object{
			{"optionId": "yes", "kind": "allow_once", "name": "Allow"}, {"optionId": "no", "kind": "reject_once", "name": "Deny"},
		},
	}})
	err = errRefused
	select {
	case <-t.ctx.Done():
	case option := <-chosen:
		if option == "yes" {
			t.update("tool_call_update", object{"toolCallId": id, "status": "in_progress"})
			output, err = work()
		}
	}
	status, shown := "completed", output
	if err != nil {
		status, shown = "failed", output+err.Error()
	}
	t.update("tool_call_update", object{
		"toolCallId": id, "status": status, "content": []object{{"type": "content", "content": object{"type": "text", "text": shown}}},
	})
	return output, err
}

func (t *turn) read(name string) (string, error) {
	path := filepath.Join(t.cwd, name)
	return t.call(object{"name": "Read", "kind": "read", "title": name, "locations": []object{{"path": path}}}, func() (string, error) {
		content, err := os.ReadFile(path)
		return string(content), err
	})
}

func (t *turn) edit(name, before, after string) error {
	path := filepath.Join(t.cwd, name)
	diff := object{"type": "diff", "path": path, "oldText": before, "newText": after}
	tool := object{"name": "Edit", "kind": "edit", "title": name, "locations": []object{{"path": path}}, "content": []object{diff}}
	_, err := t.call(tool, func() (string, error) {
		if now, err := os.ReadFile(path); err != nil || string(now) != before {
			return "", errors.New(name + " has changed since it was read")
		}
		return "Saved " + name + ".", os.WriteFile(path, []byte(after), 0o600)
	})
	return err
}

func (t *turn) run(line string) (string, error) {
	return t.call(object{"name": "Shell", "kind": "execute", "title": line, "rawInput": object{"command": line}}, func() (string, error) {
		ctx, cancel := context.WithTimeout(t.ctx, commandTime)
		defer cancel()
		var output cappedOutput
		cmd := shell(ctx, t.cwd, t.path, line)
		cmd.Stdout, cmd.Stderr = &output, &output
		err := cmd.Run()
		return string(output), err
	})
}

// cappedOutput keeps the start of what is written to it, and then closes the pipe.
type cappedOutput []byte

func (s *cappedOutput) Write(p []byte) (int, error) {
	n := min(len(p), maxOutput-len(*s))
	*s = append(*s, p[:n]...)
	if n < len(p) {
		return n, errors.New("the output is too long for the demo")
	}
	return n, nil
}
