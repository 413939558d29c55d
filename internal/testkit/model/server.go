// Package model is a scripted model on loopback, against which real agents run
// offline. It speaks Anthropic's Messages API, OpenAI's Responses and Chat Completions, and Google's Gemini API.
//
// A reply depends only on the conversation in the request, so retries, resumed
// sessions and many agents at once all get the step they are due. A request is
// recorded before its reply starts.
package model

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// The usage that every reply reports.
const (
	InputTokens  = 100
	OutputTokens = 20
)

// Server is a running model. Its methods may be called concurrently.
type Server struct {
	URL string // for ANTHROPIC_BASE_URL; the others add /v1

	http    *httptest.Server
	release context.CancelFunc // ends every hold

	mu       sync.Mutex
	scripts  map[string][]Step
	requests []Request
}

// Start runs a model until the test ends.
func Start(tb testing.TB) *Server {
	tb.Helper()
	s := New()
	tb.Cleanup(s.Close)
	return s
}

// New runs a model until it is closed.
func New() *Server {
	ctx, cancel := context.WithCancel(context.Background())
	s := &Server{release: cancel, scripts: map[string][]Step{}}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/messages", s.serve(parseRequest, play))
	mux.HandleFunc("POST /v1/responses", s.serve(parseOpenAI, playResponses))
	mux.HandleFunc("POST /v1/chat/completions", s.serve(parseOpenAI, playChat))
	mux.HandleFunc("POST /v1beta/models/{call}", s.serveGemini)
	mux.HandleFunc("POST /v1/messages/count_tokens", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, object{"input_tokens": InputTokens})
	})
	s.http = httptest.NewUnstartedServer(mux)
	s.http.Config.BaseContext = func(net.Listener) context.Context { return ctx }
	s.http.Start()
	s.URL = s.http.URL
	return s
}

// Close cuts the replies in progress and waits for them.
func (s *Server) Close() {
	s.release()
	s.http.CloseClientConnections()
	s.http.Close()
}

// Requests returns the requests so far, oldest first.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *Server) serve(parse func([]byte, http.Header) (Request, error), play func(context.Context, http.ResponseWriter, Request, Step)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // the client left
		}
		req, err := parse(body, r.Header.Clone())
		if err != nil {
			writeError(w, http.StatusBadRequest, err.Error())
			return
		}
		s.mu.Lock()
		s.requests = append(s.requests, req)
		s.mu.Unlock()
		play(r.Context(), w, req, s.pick(req))
	}
}

type object = map[string]any

func writeJSON(w http.ResponseWriter, status int, v object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(v) // the client may leave at any time
}

var errorTypes = map[int]string{
	http.StatusBadRequest:      "invalid_request_error",
	http.StatusUnauthorized:    "authentication_error",
	http.StatusForbidden:       "permission_error",
	http.StatusNotFound:        "not_found_error",
	http.StatusTooManyRequests: "rate_limit_error",
	529:                        "overloaded_error",
}

func writeError(w http.ResponseWriter, status int, message string) {
	kind, ok := errorTypes[status]
	if !ok {
		kind = "api_error"
	}
	writeJSON(w, status, object{"type": "error", "error": object{"type": kind, "message": message}})
}
