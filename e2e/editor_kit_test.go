package e2e_test

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	acp "github.com/coder/acp-go-sdk"

	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/rig"
)

// editor is the ACP SDK's client on a `reins acp`.
type editor struct {
	acp.Client // files and terminals, which reins never asks for
	d          desk
	conn       *acp.ClientSideConnection
	quit       func()
	requests   chan editorRequest

	mu      sync.Mutex
	thread  acp.SessionId // the first that was updated; the others are ignored
	updates []acp.SessionUpdate
}

// editorRequest waits for a person: a permission or a form.
type editorRequest struct {
	json      string
	withdrawn <-chan struct{}
	reply     chan string // the result, as JSON
}

func (d desk) editor(forms bool, args ...string) *editor {
	d.T.Helper()
	cmd := d.Command("reins", append([]string{"acp"}, args...)...)
	stdin, err := cmd.StdinPipe()
	testkit.Check(d.T, err)
	stdout, pipe := io.Pipe()
	cmd.Stdout, cmd.Stderr = pipe, os.Stderr
	testkit.Check(d.T, cmd.Start())
	e := &editor{d: d, requests: make(chan editorRequest, 10)}
	e.conn = acp.NewClientSideConnection(e, stdin, stdout)
	e.conn.SetLogger(slog.New(slog.DiscardHandler))
	e.quit = sync.OnceFunc(func() {
		_ = stdin.Close()
		if err := cmd.Wait(); err != nil {
			d.T.Errorf("reins acp: %v", err)
		}
		_ = pipe.Close()
	})
	d.T.Cleanup(e.quit)
	hello := acp.InitializeRequest{ProtocolVersion: acp.ProtocolVersionNumber}
	if forms {
		hello.ClientCapabilities.Elicitation = &acp.ElicitationCapabilities{Form: &acp.ElicitationFormCapabilities{}}
	}
	reply, err := e.conn.Initialize(d.T.Context(), hello)
	testkit.Check(d.T, err)
	d.same("the protocol", int(reply.ProtocolVersion), 1)
	return e
}

func inJSON(v any) string {
	data, _ := json.Marshal(v)
	return string(data)
}

func (e *editor) SessionUpdate(_ context.Context, n acp.SessionNotification) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.thread = cmp.Or(e.thread, n.SessionId); e.thread == n.SessionId {
		e.updates = append(e.updates, n.Update)
	}
	return nil
}

func (e *editor) RequestPermission(ctx context.Context, p acp.RequestPermissionRequest) (r acp.RequestPermissionResponse, err error) {
	err = e.put(ctx, p, &r)
	return r, err
}

func (e *editor) CreateElicitation(ctx context.Context, p acp.CreateElicitationRequest) (r acp.CreateElicitationResponse, err error) {
	err = e.put(ctx, p, &r)
	return r, err
}

func (e *editor) put(ctx context.Context, params, result any) error {
	r := editorRequest{inJSON(params), ctx.Done(), make(chan string, 1)}
	e.requests <- r
	select {
	case reply := <-r.reply:
		return json.Unmarshal([]byte(reply), result)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (r editorRequest) choose(option string) {
	r.reply <- `{"outcome":{"outcome":"selected","optionId":"` + option + `"}}`
}

func received[T any](d desk, what string, c <-chan T) (v T) {
	d.T.Helper()
	select {
	case v = <-c:
	case <-time.After(testkit.Patience):
		d.T.Fatal("waited in vain for " + what)
	}
	return v
}

// asked returns the next request, which must have all the parts.
func (e *editor) asked(parts ...string) editorRequest {
	e.d.T.Helper()
	r := received(e.d, "a request to the editor", e.requests)
	rig.Contains(e.d.T, r.json, parts...)
	return r
}

func (e *editor) newSession() acp.NewSessionResponse {
	e.d.T.Helper()
	s, err := e.conn.NewSession(e.d.T.Context(), acp.NewSessionRequest{Cwd: e.d.Work, McpServers: []acp.McpServer{}})
	testkit.Check(e.d.T, err)
	return s
}

// prompt returns a function that waits for the stop reason, or the error's text.
func (e *editor) prompt(id acp.SessionId, text string, more ...acp.ContentBlock) func() string {
	done := make(chan string, 1)
	go func() {
		r, err := e.conn.Prompt(e.d.T.Context(), acp.PromptRequest{SessionId: id, Prompt: append([]acp.ContentBlock{acp.TextBlock(text)}, more...)})
		if err != nil {
			r.StopReason = acp.StopReason(err.Error())
		}
		done <- string(r.StopReason)
	}()
	return func() string {
		e.d.T.Helper()
		return received(e.d, "the turn to end", done)
	}
}

// shown joins the text of one kind of chunk, or else the JSON of one kind of update.
func (e *editor) shown(kind string) string {
	e.mu.Lock()
	defer e.mu.Unlock()
	var all strings.Builder
	for _, update := range e.updates {
		var u struct {
			SessionUpdate string
			Content       struct{ Text string }
		}
		_ = json.Unmarshal([]byte(inJSON(update)), &u) // a tool's content is a list
		if u.SessionUpdate == kind && strings.HasSuffix(kind, "_chunk") {
			all.WriteString(u.Content.Text)
		} else if u.SessionUpdate == kind {
			all.WriteString(inJSON(update))
		}
	}
	return all.String()
}

func (e *editor) awaitShown(kind, part string) {
	e.d.T.Helper()
	testkit.Eventually(e.d.T, "the editor to show "+part, func() bool { return strings.Contains(e.shown(kind), part) })
}
