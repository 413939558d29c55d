package control

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/base/sockpath"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/wire/hook"
)

// serve echoes each event's process, in a home whose path is too long for a socket, and passes on each verdict.
func serve(t *testing.T) (home.Dir, <-chan bool) {
	t.Helper()
	dir := home.Dir(filepath.Join(t.TempDir(), strings.Repeat("long", 30)))
	if err := dir.Ensure(); err != nil {
		t.Fatal(err)
	}
	server, verdicts, done := testkit.Must(Listen(dir)), make(chan bool, 1), make(chan struct{})
	t.Cleanup(func() { <-done })
	go func() {
		defer close(done)
		server.Serve(t.Context(), func(_ context.Context, call Call) (any, func(bool)) {
			return call.Process.PID, func(delivered bool) { verdicts <- delivered }
		})
	}()
	return dir, verdicts
}

func send(t *testing.T, dir home.Dir, line string) (net.Conn, string) {
	t.Helper()
	short, done, _ := sockpath.Short(socketPath(dir))
	defer done()
	conn := testkit.Must(net.Dial("unix", short))
	t.Cleanup(func() { _ = conn.Close() })
	_, _ = io.WriteString(conn, line+"\n") // a long one is cut off
	reply, _ := bufio.NewReader(conn).ReadString('\n')
	return conn, reply
}

func TestServer_ChecksTheTokenAndGivesAVerdict(t *testing.T) {
	dir, verdicts := serve(t)
	token := testkit.Must(LoadKey(dir)).Token(proc.ID{PID: 7, Start: 1})
	request := func(token, more string) string { return fmt.Sprintf(`{"token":%q%s}`, token, more) }
	for _, bad := range []string{
		"", "{", request("", ""), request("8"+token[1:], ""), request(Key("another").Token(proc.ID{PID: 7, Start: 1}), ""),
		request(token, `,"event":{"a":"`+strings.Repeat("x", hook.MaxRequestBytes)+`"}`),
	} {
		if _, reply := send(t, dir, bad); reply != "" {
			t.Errorf("%.80s was answered with %s", bad, reply)
		}
	}
	for _, c := range []struct {
		more, then string
		want       bool
	}{{"", "", true}, {`,"handoff":true`, hook.Receipt, true}, {`,"handoff":true`, `{"hand`, false}} {
		conn, reply := send(t, dir, request(token, c.more))
		_, _ = io.WriteString(conn, c.then)
		_ = conn.Close()
		if got := <-verdicts; reply != "7\n" || got != c.want {
			t.Errorf("%+v: the reply is %q, and the verdict %t", c, reply, got)
		}
	}
}

type broken struct{}

func (broken) Write([]byte) (int, error) { return 0, errors.New("the agent has gone") }

func TestRelay(t *testing.T) {
	dir, verdicts := serve(t)
	self := fmt.Sprint(os.Getpid())
	relay := func(dir home.Dir, stdout io.Writer, event string, args ...string) {
		if code := Main(append([]string{"--home", string(dir)}, args...), strings.NewReader(event), stdout, io.Discard); code != 0 {
			t.Errorf("it exited %d", code)
		}
	}
	var out bytes.Buffer
	if relay(dir, &out, "not JSON", "--started", self); out.String() != self+"\n" || !<-verdicts {
		t.Errorf("it printed %q, or sent no receipt", &out)
	}
	if relay(dir, broken{}, "{}", "--started", self); <-verdicts {
		t.Error("it sent a receipt for a reply that it could not print")
	}

	const call = `{"hook_event_name":"PreToolUse"}`
	tooLong := `{"hook_event_name":"PreToolUse","a":"` + strings.Repeat("x", hook.MaxRequestBytes) + `"}`
	nowhere := home.Dir(t.TempDir())
	for want, run := range map[string]func(){
		askAtDesk + askAtDesk: func() { relay(nowhere, &out, call, "--started", self); relay(dir, &out, tooLong, "--started", self) },
		"": func() {
			relay(nowhere, &out, call)
			relay(nowhere, &out, `{"hook_event_name":"PermissionRequest"}`, "--started", self)
		},
	} {
		out.Reset()
		if run(); out.String() != want {
			t.Errorf("with no answer it printed %q, want %q", &out, want)
		}
	}
}

func TestListen_RefusesAFolderThatOthersCanEnter(t *testing.T) {
	dir := home.Dir(t.TempDir())
	if err := errors.Join(os.Mkdir(dir.Path(folder), 0o700), os.Chmod(dir.Path(folder), 0o755)); err != nil {
		t.Fatal(err)
	}
	if _, err := Listen(dir); err == nil || !strings.Contains(err.Error(), "0700") {
		t.Errorf("got %v", err)
	}
}

func TestWithHooks(t *testing.T) {
	command := Command("/opt/it's/reins", "/home/a b", 0)
	const theirs = `{"z":1e400,"hooks":{"Stop":[{"matcher":"","hooks":[{"type":"command","command":"reins-like <hook>"}]}],"Later":[]},"a":"é"}`
	compact := func(data []byte) string {
		var out bytes.Buffer
		_ = json.Compact(&out, data)
		return out.String()
	}
	for before, after := range map[string]string{"": "{}", "\xef\xbb\xbf{}\r\n": "{}", theirs: theirs} {
		once := testkit.Must(WithHooks([]byte(before), command, false))
		moved := testkit.Must(WithHooks(once, Command("/usr/bin/reins", "/other", 0), false))
		if n := bytes.Count(moved, []byte(" hook --home ")); n != len(events) || !bytes.Equal(testkit.Must(WithHooks(moved, command, false)), once) {
			t.Errorf("installing again over %q gave %d hooks:\n%s", before, n, moved)
		}
		if got := compact(testkit.Must(WithHooks(once, "", false))); got != after {
			t.Errorf("uninstalling from %q left %s", before, got)
		}
	}
	for bad, want := range map[string]string{
		"{\n// a comment\n}": "line 2", "[]": "not a JSON object", `{"hooks":[]}`: "hooks: ", `{"hooks":{"Stop":{}}}`: "hooks.Stop", `{"a":1,"a":2}`: "twice", `{} {}`: "line 1",
	} {
		if _, err := WithHooks([]byte(bad), command, false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", bad, err, want)
		}
	}
}

func TestServer_LetsOnlySoManySilentClientsIn(t *testing.T) {
	dir, _ := serve(t)
	short, done, _ := sockpath.Short(socketPath(dir))
	defer done()
	var conns []net.Conn
	for range maxUnread + 1 {
		conns = append(conns, testkit.Must(net.Dial("unix", short)))
		defer conns[len(conns)-1].Close()
	}
	last := conns[maxUnread]
	testkit.Must(fmt.Fprintf(last, `{"token":%q}`+"\n", testkit.Must(LoadKey(dir)).Token(proc.ID{PID: 7, Start: 1})))
	testkit.Check(t, last.SetReadDeadline(time.Now().Add(50*time.Millisecond)))
	if reply, err := io.ReadAll(last); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("one more did not wait: %q, %v", reply, err)
	}
	testkit.Check(t, errors.Join(conns[0].Close(), last.SetReadDeadline(time.Time{})))
	testkit.Same(t, "its reply", string(testkit.Must(io.ReadAll(last))), "7\n")
}

func TestCommand_IsHarmlessWithoutReins(t *testing.T) {
	userHome := t.TempDir()
	t.Setenv("HOME", userHome)
	exe, dir := userHome+"/it's/reins", home.Dir(userHome+"/.reins")
	command := Command(exe, dir, 0)
	run := func() string { return string(testkit.Must(exec.Command("sh", "-c", command).CombinedOutput())) }
	if got := run(); got != "" || strings.Contains(command, userHome) {
		t.Errorf("%s printed %q", command, got)
	}
	testkit.Check(t, os.Mkdir(userHome+"/it's", 0o700))
	testkit.Check(t, os.WriteFile(exe, []byte("#!/bin/sh\necho \"$@\""), 0o700))
	if got := run(); got != "hook --home "+string(dir)+"\n" {
		t.Errorf("%s printed %q", command, got)
	}

	// The line of an earlier release is still known as ours.
	for _, line := range []string{command, "exec " + text.ShellQuote(exe) + " hook --home " + text.ShellQuote(string(dir))} {
		settings := testkit.Must(WithHooks(nil, line, false))
		if installed, err := CheckHooks(settings, dir); !installed || err != nil || HasHooks(testkit.Must(WithHooks(settings, "", false))) {
			t.Errorf("%s: %v, %v", line, installed, err)
		}
	}
}
