package model

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// Request is one call of the model.
type Request struct {
	Body   json.RawMessage
	Header http.Header

	Model       string
	System      string       // the system prompt's blocks, joined by newlines
	UserTexts   []string     // every text block of a user's message, oldest first
	ToolResults []ToolResult // oldest first
	Tools       []string     // the names of the tools on offer
	// Main is true for a turn of an agent's loop, a subagent's included, and
	// false for a side request, which offers no tools.
	Main    bool
	AgentID string // set when a subagent asks

	messages []message
	stream   bool
}

// ToolResult is what a tool gave back to the model.
type ToolResult struct {
	ID      string
	Tool    string
	Text    string
	IsError bool
}

type message struct {
	Role    string  `json:"role"`
	Content content `json:"content"`
}

type part struct {
	Type      string  `json:"type"`
	Text      string  `json:"text"`
	ID        string  `json:"id"`
	Name      string  `json:"name"`
	ToolUseID string  `json:"tool_use_id"`
	IsError   bool    `json:"is_error"`
	Content   content `json:"content"`
	Encrypted string  `json:"encrypted_content"` // which a script leaves plain
}

// content is a list of parts, for which the API also takes a bare string.
type content []part

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*c = content{{Type: "text"}}
		return json.Unmarshal(data, &(*c)[0].Text)
	}
	return json.Unmarshal(data, (*[]part)(c))
}

func (c content) texts() []string {
	var texts []string
	for _, p := range c {
		if p.Type == "text" || p.Type == "input_text" {
			texts = append(texts, p.Text)
		}
	}
	return texts
}

func (c content) text() string { return strings.Join(c.texts(), "\n") }

func parseRequest(body []byte, header http.Header) (Request, error) {
	var in struct {
		Model    string    `json:"model"`
		Stream   bool      `json:"stream"`
		System   content   `json:"system"`
		Messages []message `json:"messages"`
		Tools    []part    `json:"tools"`
	}
	if err := json.Unmarshal(body, &in); err != nil {
		return Request{}, fmt.Errorf("parse request: %w", err)
	}
	r := Request{
		Body: body, Header: header, Model: in.Model, System: in.System.text(),
		Main: len(in.Tools) > 0, AgentID: header.Get("X-Claude-Code-Agent-Id"),
		messages: in.Messages, stream: in.Stream,
	}
	for _, tool := range in.Tools {
		r.Tools = append(r.Tools, tool.Name)
	}
	r.index()
	return r, nil
}

// index fills in the texts and the results.
func (r *Request) index() {
	called := map[string]string{}
	for _, m := range r.messages {
		if m.Role == "user" {
			r.UserTexts = append(r.UserTexts, m.Content.texts()...)
		}
		for _, p := range m.Content {
			switch p.Type {
			case "tool_use":
				called[p.ID] = p.Name
			case "tool_result":
				r.ToolResults = append(r.ToolResults, ToolResult{p.ToolUseID, called[p.ToolUseID], p.Content.text(), p.IsError})
			}
		}
	}
}
