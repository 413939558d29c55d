package e2e_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

// atDesk runs a turn of Claude Code without reins, and returns the conversation's id.
func (d desk) atDesk(args ...string) string {
	d.T.Helper()
	out, err := d.Command(testkit.Claude(d.T), append([]string{"-p", "--output-format=json", "--permission-mode=acceptEdits"}, args...)...).Output()
	testkit.Check(d.T, err)
	var result struct {
		ID string `json:"session_id"`
	}
	testkit.Check(d.T, json.Unmarshal(out, &result))
	return result.ID
}

func (d desk) transcriptPath(conversation string) string {
	d.T.Helper()
	paths, _ := filepath.Glob(filepath.Join(d.Home, ".claude/projects/*", conversation+".jsonl"))
	if len(paths) != 1 {
		d.T.Fatalf("the conversation %s has the files %q", conversation, paths)
	}
	return paths[0]
}

func (d desk) listedTranscript(conversation string) api.Transcript {
	d.T.Helper()
	for _, t := range rig.JSON[[]api.Transcript](d.Machine, "transcripts") {
		if t.ID == conversation {
			return t
		}
	}
	d.T.Fatalf("the conversation %s is not listed", conversation)
	return api.Transcript{}
}

// history is what was said and done in a session, without the markers of scripts.
func (d desk) history(id string) (lines []string) {
	for _, ev := range d.Events(id, api.EventPrompt, api.EventMessage, api.EventThinking, api.EventToolCall, api.EventToolResult) {
		said, _, _ := strings.Cut(ev.Text, " [script")
		if ev.Tool != nil {
			said = ev.Tool.Name
		}
		lines = append(lines, string(ev.Kind)+" "+said)
	}
	return lines
}

func (d desk) imports(conversation string, added int) api.Imported {
	d.T.Helper()
	s := rig.JSON[api.Imported](d.Machine, "import", conversation)
	d.same("entries added", s.Added, added)
	return s
}

func TestImport_S4_NothingIsDoubled(t *testing.T) {
	d := upDesk(t)
	big := strings.Repeat("line\n", 20_000)
	first := d.atDesk("DESK-1 " + d.Model.Script(
		model.Reply(model.Thinking("hm"), model.Text("looking"), d.writeCall("work/big", big)),
		model.Reply(model.Text("and"), shellCall("ls")),
		model.Reply(model.Text("so"), model.Text("done")),
	))
	ten := []string{
		"prompt DESK-1", "thinking hm", "message looking", "tool_call Write", "tool_result Write",
		"message and", "tool_call Bash", "tool_result Bash", "message so", "message done",
	}
	listed := d.listedTranscript(first)
	d.same("the listing", []any{listed.Cwd, listed.Session, listed.Title[:6]}, []any{d.Work, "", "DESK-1"})
	rig.Contains(t, d.Must("transcripts"), first, d.Work, "DESK-1")

	// Several at once, by a prefix.
	var waits []func() rig.Result
	for range 3 {
		waits = append(waits, d.Start("", "import", first[:8]))
	}
	id := strings.TrimSpace(waits[0]().Stdout)
	d.same("the other imports", []string{waits[1]().Stdout, waits[2]().Stdout}, []string{id + "\n", id + "\n"})
	s := d.imports(first, 0)
	d.same("the session", []any{s.ID, s.Status, s.Cwd, s.AgentSession, s.Unread}, []any{id, api.StatusStopped, d.Work, first, false})
	d.same("the history", d.history(id), ten)
	input, err := d.Client().Download(t.Context(), d.Events(id, api.EventToolCall)[0].Tool.InputBlob.ID)
	testkit.Check(t, err)
	d.same("the lines of a long input", bytes.Count(input, []byte(`line\n`)), 20_000)
	rig.Contains(t, d.Must("search", "looking"), id)

	second := d.atDesk("--resume", first, "--fork-session", "DESK-2")
	d.same("the session of the new file", d.imports(second, 2).ID, id)
	d.same("the session of the old file", d.imports(first, 0).ID, id)
	twelve := append(slices.Clone(ten), "prompt DESK-2", "message ok")
	d.same("the history", d.history(id), twelve)

	d.atDesk("--resume", second, "DESK-3")
	d.same("behind", []bool{d.listedTranscript(second).Newer, d.listedTranscript(first).Newer}, []bool{true, false})
	d.imports(second, 2)
	d.same("behind", d.listedTranscript(second).Newer, false)

	d.sent(d.turn(id, "REINS-4"), 1, "DESK-1", "DESK-2", "DESK-3", "REINS-4")
	d.same("the resumed conversation", d.imports(second, 0).AgentSession, second)
	d.stopped(id)
	d.imports(second, 0)
	d.atDesk("--resume", second, "DESK-5")
	d.imports(second, 2)
	d.same("the history", d.history(id), append(twelve, "prompt DESK-3", "message ok", "prompt REINS-4", "message ok", "prompt DESK-5", "message ok"))
	d.same("sessions", len(rig.JSON[[]api.Session](d.Machine, "ls")), 1)

	// The old file parts from it, and so is another conversation.
	d.atDesk("--resume", first, "ELSEWHERE")
	d.same("the other's history", d.history(d.imports(first, 12).ID), append(ten, "prompt ELSEWHERE", "message ok"))
}

func TestImport_ReadsEveryKindOfTurn(t *testing.T) {
	d := upDesk(t)
	d.WriteFile("work/dot.png", tinyPNG(t))
	id := d.Run("--attach", "dot.png", "LOOK "+d.calls(shellCall("touch a")))
	ask := d.AwaitAsk(id)
	d.Must("send", id, "--steer", "STEERED")
	d.AwaitRead(id)
	d.Must("approve", ask.ID)
	d.Wait(id, 0)
	d.turn(id, "/rename A name")
	d.turn(id, "/compact")
	d.Must("send", id, "CUT "+d.calls(shellCall("touch b")))
	d.AwaitAsk(id)
	d.Must("cancel", id)
	d.Wait(id, 0)
	d.stopped(id)
	conversation := d.Session(id).AgentSession
	d.same("the session that it began in", d.imports(conversation, 0).ID, id)

	d.Must("rm", id)
	d.same("the listed name", d.listedTranscript(conversation).Title, "A name")
	s := rig.JSON[api.Imported](d.Machine, "import", conversation)
	d.same("the history", d.history(s.ID), []string{
		"prompt LOOK", "tool_call Bash", "tool_result Bash", "prompt STEERED", "message ok",
		"prompt /rename A name", "prompt /compact", "prompt CUT", "tool_call Bash", "tool_result Bash",
	})
	prompts := d.Events(s.ID, api.EventPrompt)
	image, err := d.Client().Download(t.Context(), prompts[0].Prompt.Attachments[0].Blob)
	testkit.Check(t, err)
	d.same("the rest", []any{s.Title, string(image[:4]), prompts[1].Prompt.Delivery, len(d.Notices(s.ID, "compacted"))}, []any{"A name", "\x89PNG", api.DeliverySteer, 1})
}

func TestImport_RefusalsAndRewrites(t *testing.T) {
	d := newDesk(t)
	d.Hub()
	var (
		meanwhile  atomic.Pointer[func()]
		deliveries atomic.Int64
		lastPath   atomic.Value
	)
	hub := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: d.Addr})
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "/link/bulk/") {
			body, _ := io.ReadAll(r.Body)
			r.Body = io.NopCloser(bytes.NewReader(body))
			deliveries.Add(1)
			lastPath.Store(r.URL.Path)
			if f := meanwhile.Load(); f != nil {
				(*f)()
			}
		}
		hub.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	d.Serve("host", "--hub", front.URL, "--code", rig.JSON[api.PairCode](d.Machine, "pair").Code, "--root", d.Work)
	d.AwaitOnline(true)
	refused := func(conversation string, says ...string) {
		t.Helper()
		rig.Contains(t, d.Expect(1, "import", conversation).Stderr, says...)
	}

	conversation := d.atDesk("BEFORE")
	path := d.transcriptPath(conversation)
	original, err := os.ReadFile(path)
	testkit.Check(t, err)
	variant := func(name string, content []byte) string {
		testkit.Check(t, os.WriteFile(filepath.Join(filepath.Dir(path), name+".jsonl"), content, 0o600))
		return name
	}
	refused("nothing", "No conversation")
	refused(variant("outside", bytes.ReplaceAll(original, []byte(d.Work), []byte(d.Home))), "outside the roots")
	d.same("the title of one outside the roots", d.listedTranscript("outside").Title, "")
	testkit.Check(t, os.Truncate(d.transcriptPath(variant("huge", original)), api.MaxTranscriptBytes+1))
	refused("huge", "256 MiB")
	testkit.Check(t, os.Remove(d.transcriptPath("huge")))

	pid, kill := d.holdElsewhere(conversation)
	refused(conversation, "pid "+pid, "import again")
	kill()
	d.same("deliveries of what was refused", deliveries.Swap(0), int64(0))
	refused(variant("empty", nil), "no conversation")

	meanwhile.Store(new(func() {
		_ = os.WriteFile(path, append(original, bytes.Repeat([]byte("\n"), int(deliveries.Load()))...), 0o600)
	}))
	refused(conversation, "keeps changing")
	d.same("sessions", rig.JSON[[]api.Session](d.Machine, "ls"), []api.Session{})

	deliveries.Store(0)
	meanwhile.Store(new(func() {
		meanwhile.Store(nil)
		_ = os.WriteFile(path, append(bytes.ReplaceAll(original, []byte("BEFORE"), []byte("AFTER")), `{"type":"user","mess`...), 0o600)
	}))
	id := d.imports(conversation, 2).ID
	d.same("a rewritten file", []any{d.history(id), deliveries.Load()}, []any{[]string{"prompt AFTER", "message ok"}, int64(2)})
	d.same("notices of the damaged line", len(d.Notices(id, "import_incomplete")), 1)

	var paired struct{ Credential string }
	testkit.Check(t, json.Unmarshal([]byte(d.ReadFile(".reins/host.json")), &paired))
	again := visit(t, http.DefaultClient, "POST http://"+d.Addr+lastPath.Load().(string), "more", "Authorization", "Bearer "+paired.Credential)
	d.same("a delivery that the hub does not wait for", again.StatusCode, 404)
}
