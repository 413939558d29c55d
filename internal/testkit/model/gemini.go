package model

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

type geminiContent struct {
	Role  string
	Parts []struct {
		Text             string
		FunctionCall     *struct{ ID, Name string }
		FunctionResponse *struct {
			ID       string
			Response struct{ Output, Error string }
		}
	}
}

// message returns the content in the terms of Anthropic's API.
func (c geminiContent) message() message {
	m := message{Role: "user"}
	if c.Role == "model" {
		m.Role = "assistant"
	}
	for _, p := range c.Parts {
		switch call, result := p.FunctionCall, p.FunctionResponse; {
		case call != nil:
			m.Content = append(m.Content, part{Type: "tool_use", ID: call.ID, Name: call.Name})
		case result != nil:
			said := content{{Type: "text", Text: result.Response.Output + result.Response.Error}}
			m.Content = append(m.Content, part{Type: "tool_result", ToolUseID: result.ID, Content: said, IsError: result.Response.Error != ""})
		default:
			m.Content = append(m.Content, part{Type: "text", Text: p.Text})
		}
	}
	return m
}

// serveGemini takes a path that ends in MODEL:METHOD.
func (s *Server) serveGemini(w http.ResponseWriter, r *http.Request) {
	name, method, _ := strings.Cut(r.PathValue("call"), ":")
	if method == "countTokens" {
		writeJSON(w, http.StatusOK, object{"totalTokens": InputTokens})
		return
	}
	s.serve(func(body []byte, header http.Header) (Request, error) {
		return parseGemini(Request{Body: body, Header: header, Model: name, stream: method == "streamGenerateContent"})
	}, playGemini)(w, r)
}

func parseGemini(r Request) (Request, error) {
	var in struct {
		SystemInstruction geminiContent
		Contents          []geminiContent
		Tools             []struct{ FunctionDeclarations []struct{ Name string } }
	}
	if err := json.Unmarshal(r.Body, &in); err != nil {
		return Request{}, fmt.Errorf("parse request: %w", err)
	}
	for _, group := range in.Tools {
		for _, tool := range group.FunctionDeclarations {
			r.Tools = append(r.Tools, tool.Name)
		}
	}
	for _, c := range in.Contents {
		r.messages = append(r.messages, c.message())
	}
	r.System, r.Main = in.SystemInstruction.message().Content.text(), len(r.Tools) > 0
	r.index()
	return r, nil
}

// playGemini answers with step as Google's API does, for Gemini CLI.
func playGemini(ctx context.Context, w http.ResponseWriter, req Request, step Step) {
	candidate := func(p object) object { return object{"content": object{"role": "model", "parts": []object{p}}} }
	last := func(text string) object {
		c := candidate(object{"text": text})
		c["finishReason"] = "STOP"
		usage := object{"promptTokenCount": InputTokens, "candidatesTokenCount": OutputTokens, "totalTokenCount": InputTokens + OutputTokens}
		return object{"candidates": []object{c}, "usageMetadata": usage}
	}
	if !req.stream { // a side question, whose answer must be JSON
		writeJSON(w, http.StatusOK, last("{}"))
		return
	}
	emit := events(w, step)
	whole := step.each(ctx, w, func(b Block) {
		for delta := range b.deltas {
			p := object{"text": delta}
			switch b.kind {
			case "thinking":
				p["thought"] = true
			case "tool_use":
				p = object{"functionCall": object{"name": b.tool, "args": json.RawMessage(delta)}}
			}
			emit("", object{"candidates": []object{candidate(p)}})
		}
	})
	if whole {
		emit("", last(""))
	}
}
