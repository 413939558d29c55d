package model

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"sync/atomic"
)

// Step is one reply of the model.
type Step []Block

// Block is one part of a reply: content, or something that happens on the way.
type Block struct {
	kind   string // the API's type of content block; empty for the others
	parts  []string
	tool   string
	hold   <-chan struct{}
	call   func()
	status int
	spent  *atomic.Bool // of a block that happens only once
	open   bool
	left   <-chan struct{} // closed once the client has
}

// Reply makes a step of blocks, which stream in order.
func Reply(blocks ...Block) Step { return blocks }

// Text is a message that arrives in one piece.
func Text(s string) Block { return Chunks(s) }

// Chunks is one message that arrives as a delta per part.
func Chunks(parts ...string) Block { return Block{kind: "text", parts: parts} }

// Unfinished is the start of a message, for a step that goes on with [Hold].
func Unfinished(s string) Block { return Block{kind: "text", parts: []string{s}, open: true} }

// Paused is one message whose rest follows its start only once ch closes.
func Paused(ch <-chan struct{}, start, rest string) Block {
	return Block{kind: "text", parts: []string{start, rest}, hold: ch}
}

// deltas yields the parts, each when it is due.
func (b Block) deltas(yield func(string) bool) {
	for i, part := range b.parts {
		if i > 0 && b.hold != nil {
			select {
			case <-b.hold:
			case <-b.left:
			}
		}
		if !yield(part) {
			return
		}
	}
}

// Freeform calls one of Codex's tools whose input is text, such as apply_patch.
func Freeform(name, input string) Block {
	return Block{kind: "freeform", tool: name, parts: []string{input}}
}

// Search has Codex look up the tools that it does not offer at first.
func Search(query string) Block { return Block{kind: "search", parts: []string{query}} }

// Thinking is a block of reasoning.
func Thinking(s string) Block { return Block{kind: "thinking", parts: []string{s}} }

// Tool calls a tool; for Codex, a dot ends its namespace. It panics if input is not JSON, which is the test's fault.
func Tool(name string, input map[string]any) Block {
	if input == nil {
		input = map[string]any{}
	}
	raw, err := json.Marshal(input)
	if err != nil {
		panic(fmt.Sprintf("input of tool %s: %v", name, err))
	}
	return Block{kind: "tool_use", tool: name, parts: []string{string(raw)}}
}

// Hold pauses the stream until ch closes or the client leaves.
func Hold(ch <-chan struct{}) Block { return Block{hold: ch} }

// Call runs f, on the server's goroutine, when the stream gets there. If the
// client asks for the step again, f runs again.
func Call(f func()) Block { return Block{call: f} }

// Status makes the step an HTTP error, after the holds and calls before it.
func Status(code int) Block { return Block{status: code} }

// StatusOnce is [Status] for the first request alone.
func StatusOnce(code int) Block { return Block{status: code, spent: new(atomic.Bool)} }

var markerPattern = regexp.MustCompile(`\[script [A-Z2-7]{8}\]`)

// Script registers steps and returns the marker that selects them, to be put in
// a prompt or a subagent's prompt. The newest marker in a conversation wins, and
// its step N, from 0, answers when N assistant messages follow it. Every other
// request is answered "ok".
func (s *Server) Script(steps ...Step) string {
	marker := "[script " + rand.Text()[:8] + "]"
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scripts[marker] = steps
	return marker
}

// Forget drops every script, so that a conversation which goes on from one is answered "ok".
func (s *Server) Forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.scripts)
}

func (s *Server) pick(r Request) Step {
	s.mu.Lock()
	defer s.mu.Unlock()
	steps, n := s.newestScript(r.messages)
	// Side requests, such as one for a title, quote the prompt too.
	if !r.Main || n >= len(steps) {
		return Reply(Text("ok"))
	}
	return slices.DeleteFunc(slices.Clone(steps[n]), func(b Block) bool { return b.spent != nil && b.spent.Swap(true) })
}

// newestScript needs s.mu.
func (s *Server) newestScript(messages []message) (steps []Step, replies int) {
	for _, m := range slices.Backward(messages) {
		if m.Role == "assistant" {
			replies++
			continue
		}
		for _, marker := range slices.Backward(markerPattern.FindAllString(m.Content.text(), -1)) {
			if steps, ok := s.scripts[marker]; ok {
				return steps, replies
			}
		}
	}
	return nil, 0
}
