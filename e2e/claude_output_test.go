package e2e_test

import (
	"archive/zip"
	"bufio"
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

func tinyPNG(t *testing.T) string {
	var b bytes.Buffer
	testkit.Check(t, png.Encode(&b, image.NewGray(image.Rect(0, 0, 8, 8))))
	return b.String()
}

// holdBlockEnds stands before a model, and ends each block of a reply only on a signal.
func holdBlockEnds(t *testing.T, modelURL string, end <-chan struct{}) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		resp, err := http.Post(modelURL+r.URL.Path, "application/json", bytes.NewReader(body))
		if err != nil {
			return
		}
		defer resp.Body.Close()
		w.Header().Set("Content-Type", resp.Header.Get("Content-Type"))
		for lines := bufio.NewScanner(resp.Body); lines.Scan(); {
			if lines.Text() == "event: content_block_stop" {
				select {
				case <-end:
				case <-t.Context().Done():
				}
			}
			fmt.Fprintln(w, lines.Text())
			_ = http.NewResponseController(w).Flush()
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// An event may overtake its last deltas, so each block stays open until they have arrived.
func TestClaude_StreamsTextAndThinking(t *testing.T) {
	d := newDesk(t)
	following, end := make(chan struct{}), make(chan struct{}, 2)
	d.Env = append(d.Env, "ANTHROPIC_BASE_URL="+holdBlockEnds(t, d.Model.URL, end))
	d.Up()
	id := d.Run(d.Model.Script(model.Reply(model.Hold(following), model.Thinking("Let me see."), model.Chunks("Grü", "ße, ", "world"))))
	whole := map[api.EventKind]string{api.EventThinking: "Let me see.", api.EventMessage: "Grüße, world"}

	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	defer cancel()
	streamed, caughtUp := map[string]string{}, false
	for update, err := range d.Client().Follow(ctx, id, api.FollowOptions{}) {
		testkit.Check(t, err)
		if update.Session != nil && !caughtUp {
			caughtUp = true
			close(following)
		}
		if delta := update.Delta; delta != nil {
			d.same("offset", delta.Offset, len(streamed[delta.Block]))
			if streamed[delta.Block] += delta.Text; streamed[delta.Block] == whole[delta.Kind] {
				end <- struct{}{}
			}
		}
		if e := update.Event; e != nil && e.Block != "" {
			d.same("deltas before the "+string(e.Kind), streamed[e.Block], e.Text)
			if e.Kind == api.EventMessage {
				break
			}
		}
	}
	d.Wait(id, 0)
	d.same("thinking", d.Texts(id, api.EventThinking), []string{"Let me see."})
	d.same("messages", d.Texts(id, api.EventMessage), []string{"Grüße, world"})
	d.allKnown(id)
}

func TestClaude_ToolsAndUsage(t *testing.T) {
	d := upDesk(t)
	file := d.WriteFile("work/a.txt", "one\ntwo\nthree\n")
	d.WriteFile("work/dot.png", tinyPNG(t))
	id := d.finished("--mode", "acceptEdits", d.calls(
		d.readCall("work/a.txt"),
		model.Tool("Edit", map[string]any{"file_path": file, "old_string": "one\ntwo", "new_string": "one\n2"}),
		d.readCall("work/dot.png"),
		shellCall("cat a.txt missing"),
	))
	d.same("the file", d.ReadFile("work/a.txt"), "one\n2\nthree\n")
	calls, results := d.Events(id, api.EventToolCall), d.Events(id, api.EventToolResult)
	if len(calls) != 4 || len(results) != 4 {
		t.Fatalf("%d calls and %d results, want 4 of each", len(calls), len(results))
	}
	for i, want := range []string{"read a.txt", "edit a.txt", "read dot.png", "shell cat a.txt missing"} {
		call, result := calls[i].Tool, results[i].Tool
		d.same("call", string(call.Kind)+" "+call.Summary, want)
		d.same("result of "+want, *result, api.Tool{ID: call.ID, Name: call.Name, Kind: call.Kind, Failed: i == 3})
	}
	d.same("diff", calls[1].Tool.Diff, "@@ -1,2 +1,2 @@\n one\n-two\n+2\n")
	rig.Contains(t, results[3].Text, "three", "No such file")
	if len(results[2].Images) != 1 {
		t.Fatalf("the Read of an image gave %+v", results[2])
	}
	picture, err := d.Client().Download(t.Context(), results[2].Images[0].ID)
	testkit.Check(t, err)
	d.same("image", string(picture), tinyPNG(t))

	// Every reply costs the same, so the sum must follow the number of requests.
	price := *d.Session(id).Usage.CostUSD / 5
	check := func(replies int64) {
		t.Helper()
		u := d.Session(id).Usage
		if price <= 0 || u.InputTokens != replies*model.InputTokens || u.OutputTokens != replies*model.OutputTokens ||
			math.Abs(*u.CostUSD-float64(replies)*price) > price/100 {
			t.Errorf("after %d replies at $%v: %+v, $%v", replies, price, u, *u.CostUSD)
		}
	}
	check(5)
	d.turn(id, "again")
	check(6)
	d.stopped(id)
	d.turn(id, "after a resume")
	check(7)
	d.allKnown(id)
}

func TestClaude_Subagents(t *testing.T) {
	d := upDesk(t)
	id := d.Run(d.calls(subagentCall(d.calls(shellCall("touch made"), model.Text("from below")), false), model.Text("from above")))
	ask := d.AwaitAsk(id)
	d.same("the ask is a subagent's", ask.Subagent, true)
	d.Must("approve", ask.ID)
	d.Wait(id, 0)
	rig.Contains(t, d.result().Text, "from below")
	parent := d.Events(id, api.EventToolCall)[0].Tool.ID
	var log []string
	for _, e := range d.Events(id, api.EventToolCall, api.EventToolResult, api.EventMessage) {
		log = append(log, strings.Replace(e.Parent, parent, "> ", 1)+string(e.Kind))
	}
	d.same("log", log, []string{"tool_call", "> tool_call", "> tool_result", "> message", "tool_result", "message"})
	d.same("the subagent's file", d.Exists("work/made"), true)

	// One wait spans the task, the gap after it and the turn that it starts.
	background := func(task model.Block, release func()) {
		t.Helper()
		reading, read := make(chan struct{}, 10), make(chan struct{})
		d.Must("send", id, d.Model.Script(
			model.Reply(task), model.Reply(model.Text("started")),
			model.Reply(model.Call(func() { reading <- struct{}{} }), model.Hold(read), model.Text("all done")),
		))
		testkit.Eventually(t, "the turn to end before its task", func() bool {
			s := d.Session(id)
			return s.State == api.StateIdle && s.BackgroundTasks == 1 && s.LastMessage == "started"
		})
		waited := d.Start("", "wait", id, "--json")
		d.Expect(12, "wait", id, "--timeout", "0")
		release()
		testkit.Eventually(t, "the turn that reads the result", func() bool { return len(reading) > 0 })
		d.Expect(12, "wait", id, "--timeout", "0")
		close(read)
		r := waited()
		d.same("exit of wait", r.Code, 0)
		rig.Contains(t, r.Stdout, "all done", `"done"`)
	}
	hold := make(chan struct{})
	background(subagentCall(d.Model.Script(model.Reply(model.Hold(hold), model.Text("found it"))), true), func() { close(hold) })
	d.sent(d.last(), 1, "found it")
	d.WriteFile("work/job.sh", "#!/bin/sh\nuntil [ -e finish ]; do sleep 0.05; done\n")
	d.writeJSON(".claude/settings.json", map[string]any{"permissions": map[string]any{"allow": []string{"Bash(./job.sh)"}}})
	d.stopped(id)
	job := model.Tool("Bash", map[string]any{"command": "./job.sh", "run_in_background": true})
	background(job, func() {
		d.Must("cancel", id)
		testkit.Eventually(t, "word that the command goes on", func() bool { return len(d.Notices(id, "background_goes_on")) == 1 })
		d.WriteFile("work/finish", "")
	})

	// A task that a stop cut short is news to the next run, which must not trip over it.
	hold = make(chan struct{})
	d.Must("send", id, d.calls(subagentCall(d.Model.Script(model.Reply(model.Hold(hold))), true), model.Text("left running")))
	testkit.Eventually(t, "the turn to end", func() bool { s := d.Session(id); return s.LastMessage == "left running" && s.State == api.StateIdle })
	d.stopped(id)
	d.Must("resume", id)
	d.Wait(id, 0)
	d.sent(d.turn(id, "still there?"), 1, "still there?")
	d.allKnown(id)
}

func TestClaude_Attachments(t *testing.T) {
	d := upDesk(t)
	const pdf = "%PDF-1.4\n1 0 obj<</Type/Catalog>>endobj\ntrailer<</Root 1 0 R>>\n%%EOF\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("Grüße aus Notepad")
	testkit.Check(t, err)
	private := d.WriteFile("private.txt", "PRIVATE-TEXT")
	mentions := d.WriteFile("work/notes.md", "/clear\nsee @"+private+" too")
	id := d.finished("--attach", d.WriteFile("work/dot.png", tinyPNG(t)), "--attach", d.WriteFile("work/paper.pdf", pdf),
		"--attach", d.WriteFile("work/wide.txt", wide), "--attach", mentions, "what are these?")
	encode := func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }
	d.sent(d.last(), 1, encode(tinyPNG(t)), encode(pdf), `wide.txt:\nGrüße aus Notepad`, "see @"+private, "what are these?")

	// With no text, an attachment is the last block, where Claude would expand a mention.
	blob, err := d.Client().Upload(t.Context(), []byte("alone @"+private))
	testkit.Check(t, err)
	_, err = d.Client().Send(t.Context(), id, api.NewPrompt{Attachments: []api.Attachment{{Name: "alone.txt", Blob: blob.ID}}})
	testkit.Check(t, err)
	d.Wait(id, 0)
	d.sent(d.last(), 1, "alone @"+private)
	d.same("a mention in an attachment was read", d.heard("PRIVATE-TEXT"), false)
	d.sent(d.turn(id, "read @"+private), 1, "PRIVATE-TEXT") // the owner's own mention works

	var zipped bytes.Buffer
	w := zip.NewWriter(&zipped)
	_, err = w.Create("inside")
	testkit.Check(t, err)
	testkit.Check(t, w.Close())
	d.WriteFile("work/all.zip", zipped.String())
	rig.Contains(t, d.Expect(1, "send", id, "--attach", filepath.Join(d.Work, "all.zip"), "unpack").Stderr, "all.zip is not")
	d.same("prompts", len(d.promptStates(id)), 3)
	d.allKnown(id)
}
