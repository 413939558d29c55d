package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// item is a message of the Chat Completions API, or an item of the Responses API.
type item struct {
	Type       string  `json:"type"`
	Role       string  `json:"role"`
	Content    content `json:"content"`
	Name       string  `json:"name"`
	CallID     string  `json:"call_id"`
	Output     content `json:"output"`
	ToolCallID string  `json:"tool_call_id"`
	ToolCalls  []item  `json:"tool_calls"`
	ID         string  `json:"id"`
	Function   *item   `json:"function"`
	Tools      []item  `json:"tools"` // of a namespace, or of an item that adds to those on offer
}

func (i item) name() string { return cmp.Or(i.Function, &i).Name }

// offer adds tools under the names that [Tool] takes. One with no name goes by its type.
func (r *Request) offer(namespace string, tools []item) {
	for _, tool := range tools {
		if tool.Type == "namespace" {
			r.offer(strings.TrimPrefix(tool.Name+".", "functions."), tool.Tools)
		} else {
			r.Tools = append(r.Tools, namespace+cmp.Or(tool.name(), tool.Type))
		}
	}
}

// parseOpenAI reads either API's request into the terms of Anthropic's.
func parseOpenAI(body []byte, header http.Header) (Request, error) {
	var in struct {
		Model        string `json:"model"`
		Instructions string `json:"instructions"`
		Input        []item `json:"input"`
		Messages     []item `json:"messages"`
		Tools        []item `json:"tools"`
		Text         struct {
			Format struct {
				Schema struct {
					Properties map[string]any `json:"properties"`
				} `json:"schema"`
			} `json:"format"`
		} `json:"text"`
	}
	if err := json.Unmarshal(body, &in); err != nil {
		return Request{}, fmt.Errorf("parse request: %w", err)
	}
	r := Request{Body: body, Header: header, Model: in.Model, System: in.Instructions, stream: true}
	r.Main = in.Text.Format.Schema.Properties["title"] == nil && (len(in.Tools) > 0 || in.Input != nil) // a title is asked for in a format
	r.offer("", in.Tools)
	for _, it := range append(in.Input, in.Messages...) {
		r.offer("", it.Tools)
		switch {
		case it.Type == "additional_tools":
		case it.Role == "system" || it.Role == "developer":
			r.System += "\n" + it.Content.text()
		case it.Type == "agent_message": // from another agent of Codex's
			for _, p := range it.Content {
				r.messages = append(r.messages, message{"user", content{{Type: "text", Text: p.Text + p.Encrypted}}})
			}
		case it.Role == "user":
			r.messages = append(r.messages, message{"user", it.Content})
		case it.Role == "tool" || strings.HasSuffix(it.Type, "_output"):
			result := part{Type: "tool_result", ToolUseID: it.CallID + it.ToolCallID, Content: append(it.Output, it.Content...)}
			r.messages = append(r.messages, message{"user", content{result}})
		case it.Role == "assistant" || it.Type == "reasoning" || strings.HasSuffix(it.Type, "_call"):
			// The items of one reply make one message.
			if n := len(r.messages); n == 0 || r.messages[n-1].Role != "assistant" {
				r.messages = append(r.messages, message{Role: "assistant"})
			}
			last := &r.messages[len(r.messages)-1]
			for _, call := range append(it.ToolCalls, it) {
				last.Content = append(last.Content, part{Type: "tool_use", ID: cmp.Or(call.CallID, call.ID), Name: call.name()})
			}
		}
	}
	r.index()
	return r, nil
}
