// Package clitest runs commands in the test's own process, in an empty home or against a hub with fixed replies.
package clitest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/spf13/cobra"

	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/home"
)

// Home moves the test to an empty folder, which is also the user's home and all of the PATH.
// It returns the reins home, which is empty too.
func Home(t *testing.T) home.Dir {
	t.Helper()
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, "REINS_") || strings.HasPrefix(name, "XDG_") ||
			name == "TMUX" || name == "CLAUDE_CONFIG_DIR" || name == "CODEX_HOME" {
			t.Setenv(name, "")
		}
	}
	user := t.TempDir()
	dir := home.Dir(filepath.Join(user, ".reins"))
	t.Chdir(user)
	t.Setenv("HOME", user)
	t.Setenv("PATH", user)
	t.Setenv("REINS_HOME", string(dir))
	if err := dir.Ensure(); err != nil {
		t.Fatal(err)
	}
	return dir
}

// Hub makes a [Home] that is logged in to a hub that answers from replies, by method and
// path. A route's stream is under "STREAM path", and stays open after it.
func Hub(t *testing.T, replies map[string]string) (requests *atomic.Int32) {
	t.Helper()
	requests = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		method := r.Method
		if r.Header.Get("Accept") == "text/event-stream" {
			method = "STREAM"
			w.Header().Set("Content-Type", "text/event-stream")
		}
		body, ok := replies[method+" "+strings.TrimPrefix(r.URL.Path, "/api/v1")]
		if !ok {
			http.Error(w, `{"code":"not_found","detail":"no \u001b[2Jsuch thing"}`, http.StatusNotFound)
			return
		}
		fmt.Fprint(w, body)
		if method == "STREAM" {
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		}
	}))
	t.Cleanup(server.Close)
	if err := Home(t).WriteLogin(home.Login{URL: server.URL, Token: "owner"}); err != nil {
		t.Fatal(err)
	}
	return requests
}

// Group is the Commands function of a group of commands.
type Group func(*cmdutil.IO) []*cobra.Command

// Run runs a command line of the group, with nothing on stdin.
func (g Group) Run(t *testing.T, args ...string) (code cmdutil.ExitCode, stdout, stderr string) {
	var out, errOut strings.Builder
	stdio := &cmdutil.IO{In: strings.NewReader(""), Out: &out, Err: &errOut}
	root := &cobra.Command{Use: "reins"}
	root.AddCommand(g(stdio)...)
	code = cmdutil.Execute(t.Context(), stdio, root, args)
	return code, out.String(), errOut.String()
}

// Refuses fails the test unless the command line exits as bad usage, with want on stderr and nothing on stdout.
func (g Group) Refuses(t *testing.T, want string, args ...string) {
	t.Helper()
	if code, stdout, stderr := g.Run(t, args...); code != cmdutil.ExitUsage || stdout != "" || !strings.Contains(stderr, want) {
		t.Errorf("%q: got %d, %q, %q; want 2 and %q", args, code, stdout, stderr, want)
	}
}
