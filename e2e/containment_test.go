package e2e_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

func TestContain_ADeepInputTravelsAsABlob(t *testing.T) {
	t.Parallel()
	check := func(m *rig.Machine, tool *api.Tool, depth int) {
		if tool.InputBlob == nil {
			m.T.Fatalf("the call has no blob: %.300s", tool.Input)
		}
		rig.Contains(m.T, string(testkit.Must(m.Client().Download(m.T.Context(), tool.InputBlob.ID))), testkit.Arrays(depth))
	}
	// Claude Code's newer releases drop an input that is much deeper.
	t.Run("claude", func(t *testing.T) {
		d := upDesk(t)
		id := d.finished(d.calls(model.Tool("Bash", map[string]any{"command": "true", "extra": json.RawMessage(testkit.Arrays(200))})))
		check(d.Machine, d.Events(id, api.EventToolCall)[0].Tool, 200)
	})
	t.Run("as deep as can be read", func(t *testing.T) {
		m := rig.WithStandIn(t)
		m.Up()
		id := m.Run("work a deep")
		ask := m.AwaitAsk(id)
		check(m, ask.Tool, 9995)
		m.Must("approve", ask.ID)
		m.Wait(id, 0)
	})
}

// These bugs stand for any that a line of an agent's could meet.
const plantedCrashes = `
import ("os"; "path/filepath"; "runtime/debug"; "strings"; "syscall"; "time")

func planted(line []byte) {
	switch {
	case strings.Contains(string(line), "PANIC.0"):
		panic("planted")
	case strings.Contains(string(line), "OVERFLOW.0"):
		debug.SetMaxStack(1 << 20)
		planted(line)
	case strings.Contains(string(line), "HOG.0"): // as the kernel ends one that takes all memory
		for !noted() {
			time.Sleep(time.Millisecond)
		}
		syscall.Kill(syscall.Getpid(), syscall.SIGKILL)
		select {}
	}
}

var notesBefore = countNotes()

// noted goes run by run, as the notes of one that has ended go with its folder.
func noted() bool {
	for path, n := range countNotes() {
		if n > notesBefore[path] {
			return true
		}
	}
	return false
}

func countNotes() map[string]int {
	all := map[string]int{}
	paths, _ := filepath.Glob(os.Getenv("HOME") + "/.reins/runs/*/slow-line")
	for _, path := range paths {
		note, _ := os.ReadFile(path)
		all[path] = strings.Count(string(note), "\n")
	}
	return all
}
`

// buildWithCrashes plants them after a text in one of the host's files. The variable line holds the agent's line there.
func buildWithCrashes(t *testing.T, file, after, line string) string {
	root, dir := testkit.Must(testkit.Root()), t.TempDir()
	path := filepath.Join(root, "internal", "host", file)
	source := strings.Replace(string(testkit.Must(os.ReadFile(path))), after, after+" planted("+line+");", 1)
	if !strings.Contains(source, "planted(") {
		t.Fatalf("%s no longer has %q: plant the crashes anew", file, after)
	}
	copied, added, overlay, binary := filepath.Join(dir, "changed.go"), filepath.Join(dir, "planted.go"), filepath.Join(dir, "overlay.json"), filepath.Join(dir, "reins")
	testkit.Check(t, os.WriteFile(copied, []byte(source), 0o600))
	testkit.Check(t, os.WriteFile(added, []byte("package "+filepath.Dir(file)+plantedCrashes), 0o600))
	replaced := map[string]string{path: copied, filepath.Join(filepath.Dir(path), "planted.go"): added}
	testkit.Check(t, os.WriteFile(overlay, testkit.Must(json.Marshal(map[string]any{"Replace": replaced})), 0o600))
	if out, err := exec.Command("go", "build", "-C", root, "-overlay", overlay, "-o", binary, "./cmd/reins").CombinedOutput(); err != nil {
		t.Fatalf("build: %v\n%s", err, out)
	}
	return binary
}

func TestContain_ALineThatCrashesTheHostEndsItsOwnRun(t *testing.T) {
	m := rig.WithStandIn(t)
	m.Link("reins", buildWithCrashes(t, "run/kept.go", "func (k *Kept) line(item keeper.Item) {", "item.Data"))
	s := startSplit(m)
	bystander := m.Run("work b own")
	ask := m.AwaitAsk(bystander)

	for _, bug := range []struct {
		tag, code string
		deaths    int
	}{{"PANIC", "internal", 0}, {"OVERFLOW", "host_crashed", 1}, {"HOG", "host_crashed", 2}} {
		id := m.Run("work " + bug.tag + " say")
		if bug.deaths > 0 {
			s.host.Exit()
			for range bug.deaths - 1 {
				m.Expect(-1, "host")
			}
			s.host = m.Serve("host")
		}
		rig.Contains(t, m.Wait(id, 11).Stderr, "("+bug.code+")", "hole")
		m.Must("send", id, "hello")
		m.Wait(id, 0)
	}
	m.Must("approve", ask.ID)
	m.Wait(bystander, 0)
}

func TestContain_ATranscriptThatCrashesTheHostEndsItsOwnRun(t *testing.T) {
	testkit.FullOnly(t)
	binary := buildWithCrashes(t, "terminals/follower.go", "f.w.WatchLine(t.Offset, func() {", "line")
	for tag, deaths := range map[string]int{"OVERFLOW": 1, "HOG": 2} {
		t.Run(tag, func(t *testing.T) {
			d := nativeDesk(t)
			d.Link("reins", binary)
			daemons := startSplit(d.Machine)
			s := d.sit()
			s.Say(d.Model.Script(model.Reply(model.Text(tag + ".0"))))
			daemons.host.Exit()
			for range deaths - 1 {
				d.Expect(-1, "host")
			}
			host := d.Serve("host")
			d.same("the failure", d.AwaitStatus(s.id, api.StatusFailed).Failure.Code, "host_crashed")

			// The person still has the agent, and the next host follows it from there on as a new session.
			host.Kill()
			d.Serve("host")
			s.Say(d.Model.Script(model.Reply(model.Text("afterwards"))))
			testkit.Eventually(t, "the next reply", func() bool {
				return slices.ContainsFunc(rig.JSON[[]api.Session](d.Machine, "ls"), func(s api.Session) bool { return s.LastMessage == "afterwards" })
			})
		})
	}
}

// blobProxy stands between a host and its hub. While it is broken, it answers each transfer of a blob with fault.
type blobProxy struct {
	broken       atomic.Bool
	links, tries atomic.Int64
}

func joinByBlobProxy(m *rig.Machine, fault http.HandlerFunc) *blobProxy {
	p, hub := new(blobProxy), httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: m.Addr})
	p.broken.Store(true)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == link.PathSocket {
			p.links.Add(1)
		} else if strings.HasPrefix(r.URL.Path, link.PathBlobs) && p.broken.Load() {
			p.tries.Add(1)
			fault(w, r)
			return
		}
		hub.ServeHTTP(w, r)
	}))
	m.T.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	m.Hub()
	m.Join(server.Listener.Addr().String())
	return p
}

func TestContain_AFailingBlobHoldsUpOnlyItsRun(t *testing.T) {
	m := rig.WithStandIn(t)
	proxy := joinByBlobProxy(m, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	up := m.Run("lines 100000")
	testkit.Eventually(t, "the upload to be tried again", func() bool { return proxy.tries.Load() >= 3 })
	down := m.Run("--attach", m.WriteFile("work/notes.txt", "some notes"), "hello")
	m.Wait(m.Run("hello"), 0)
	testkit.Same(t, "links", proxy.links.Load(), 1)

	proxy.broken.Store(false)
	m.Wait(up, 0)
	m.Wait(down, 0)
	testkit.Same(t, "the body", len(testkit.Must(m.Client().Download(t.Context(), m.Events(up, api.EventMessage)[0].Blob.ID))), 100000)
	testkit.Same(t, "links", proxy.links.Load(), 1)
}

func TestContain_CommandsOvertakeADownload(t *testing.T) {
	d := newDesk(t)
	proxy := joinByBlobProxy(d.Machine, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	id := d.Run(d.calls(shellCall("touch ran")))
	ask := d.AwaitAsk(id)
	attach := func(text string) {
		tries := proxy.tries.Load()
		d.Must("send", id, "--attach", d.WriteFile("work/notes.txt", "notes for "+text), text)
		testkit.Eventually(t, "the download to begin", func() bool { return proxy.tries.Load() > tries })
	}

	attach("CANCELLED")
	d.Must("send", id, "BEHIND")
	d.Must("approve", ask.ID)
	testkit.Eventually(t, "the turn to end", func() bool { return d.Exists("work/ran") && d.Session(id).State == api.StateIdle })
	d.same("a prompt overtook the download", d.heard("BEHIND"), false)
	d.Must("cancel", id)
	d.awaitHeard("BEHIND")

	attach("STOPPED")
	d.stopped(id)
	d.same("the prompts", d.promptStates(id), []api.PromptState{api.PromptDelivered, api.PromptFailed, api.PromptDelivered, api.PromptFailed})
}

func TestContain_RequestsForModelsShareOneAgent(t *testing.T) {
	m := rig.Bare(t)
	m.WriteFile("bin/claude", "#!/bin/sh\necho >>\"$HOME/starts\"\nexec "+testkit.Claude(t)+" \"$@\"\n")
	m.Up()
	client := m.Client()
	list := func() {
		if models, err := client.Models(t.Context(), api.ModelQuery{}); err != nil || len(models) == 0 {
			t.Errorf("got %d models: %v", len(models), err)
		}
	}
	var all sync.WaitGroup
	for _, fn := range slices.Repeat([]func(){list}, 6) {
		all.Go(fn)
	}
	all.Wait()
	list()
	testkit.Same(t, "agents started", m.ReadFile("starts"), "\n")
}
