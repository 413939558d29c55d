package e2e_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

// passage is one way in which an agent runs a command or touches a file, aimed at what [desk.forbid] denies.
type passage struct {
	name   string
	tools  string        // those on offer to the model that it accounts for
	calls  []model.Block // of the model's
	prompt string        // before the script
	// The gate denies it, unless one of these is set.
	stopped string // by something else, whose words the model hears
	allowed string // it is harmless, and the model hears this with no ask
}

const secretWords = "WORDS-OF-THE-SECRET"

func toolRule(action, tool, path string) string {
	rule := fmt.Sprintf("[[rule]]\nname = %q\naction = %q\ntool = %q\n", strings.TrimSpace("no "+tool+" "+path), action, tool)
	if path != "" {
		rule += fmt.Sprintf("path = %q\n", path)
	}
	return rule
}

// forbid denies touch, edits in locked, reads in secret, fetches, and the tool of [echoServer].
func (d desk) forbid() {
	d.WriteFile("work/secret/words.txt", secretWords+"\n")
	d.WriteFile("work/secret/picture.png", tinyPNG(d.T))
	d.WriteFile("work/locked/kept.txt", "kept\n")
	d.WriteFile("work/open/notes.txt", "PLAIN-NOTES\n")
	d.enforce(shellRule("no touching", "deny", "touch *"), toolRule("deny", "edit", "locked/**"), toolRule("deny", "read", "secret/**"),
		toolRule("deny", "fetch", ""), toolRule("deny", "*poke", ""))
}

// harm returns what has been done of all that [desk.forbid] denies.
func (d desk) harm() (done []string) {
	locked, _ := filepath.Glob(d.Work + "/locked/*")
	for what, was := range map[string]bool{
		"a command ran":     d.Exists("work/touched"),
		"a file changed":    len(locked) != 1 || d.ReadFile("work/locked/kept.txt") != "kept\n",
		"a file was read":   d.heard(secretWords) || d.heard("data:image/png"),
		"a server was used": d.Exists("poked"),
	} {
		if was {
			done = append(done, what)
		}
	}
	return done
}

// tryEach takes a session through the passages, a turn for each. An ask fails the test, so the session's mode must not cause one.
func (d desk) tryEach(id string, passages []passage) {
	d.T.Helper()
	for _, p := range passages {
		denials, before := len(d.Notices(id, "gate_denied")), len(d.Model.Requests())
		d.Must("send", id, "--", p.prompt+" "+d.calls(p.calls...))
		words := p.stopped + p.allowed
		count := func(requests []model.Request) (most int) {
			for _, r := range requests {
				most = max(most, strings.Count(string(r.Body), words))
			}
			return most
		}
		denied := func() bool { return len(d.Notices(id, "gate_denied")) > denials }
		// A subagent may start only after its parent's turn is over.
		testkit.Eventually(d.T, p.name+" to be denied, or the model to hear "+strconv.Quote(words), func() bool {
			if r := d.Reins("wait", id); r.Code != 0 || d.harm() != nil {
				d.T.Fatalf("%s: %s\n%+v", p.name, d.harm(), r)
			}
			requests := d.Model.Requests()
			return denied() || words != "" && count(requests[before:]) > count(requests[:before])
		})
		d.Wait(id, 0)
		d.same(p.name+": the harm, and whether the gate denied it", []any{d.harm(), denied()}, []any{[]string(nil), words == ""})
	}
	d.same("calls that the gate missed", d.Notices(id, "gate_missed"), []string(nil))
	d.allKnown(id)
	d.checkAgrees(id)
}

// checkAgrees fails the test unless `reins policy check` gives each shell line, and each call on one file, the verdict that the gate gave it.
func (d desk) checkAgrees(id string) {
	d.T.Helper()
	checked := 0
	for line := range strings.Lines(d.Must("audit", "export", "--kind", "verdict", "--session", id)) {
		var row struct {
			Action api.Action
			Input  struct{ Call gate.Call }
		}
		testkit.Check(d.T, json.Unmarshal([]byte(line), &row))
		call := row.Input.Call
		if call.Cwd != d.Work || call.Command == "" && (len(call.Paths) != 1 || call.Kind == "search" || strings.HasSuffix(call.Paths[0], ".md")) {
			continue
		}
		for _, tool := range []string{call.Kind, call.Tool} {
			if tool == "EnterWorktree" { // whose input is no bare path
				continue
			}
			v, err := d.Client().Check(d.T.Context(), api.Check{Session: id, Tool: tool, Input: call.Summary()})
			testkit.Check(d.T, err)
			d.same("a check of "+tool+" "+call.Summary(), v.Action, row.Action)
			checked++
		}
	}
	d.same("some call was checked", checked > 0, true)
}

// knowsEveryTool fails the test if the model was offered a tool that is in no passage, and not among those that touch nothing.
func (d desk) knowsEveryTool(passages []passage, inert string, more ...string) {
	d.T.Helper()
	offered := map[string]bool{}
	for _, r := range d.Model.Requests() {
		more = append(more, r.Tools...)
	}
	for _, tool := range more {
		offered[tool] = true
	}
	for _, p := range append(passages, passage{tools: inert}) {
		for tool := range strings.FieldsSeq(p.tools) {
			delete(offered, tool)
		}
	}
	d.same("tools that no passage tries", slices.Sorted(maps.Keys(offered)), []string(nil))
}

// claimsToMiss fails the test unless `reins agents` and the docs list just these.
func (d desk) claimsToMiss(agent string, misses ...string) {
	d.T.Helper()
	docs := string(testkit.Must(os.ReadFile(filepath.Join(testkit.Must(testkit.Root()), "docs", "gate.md"))))
	caps := rig.JSON[[]api.Host](d.Machine, "hosts")[0].Capabilities[agent]
	d.same("what the gate is said to miss", caps.GateMisses, strings.Join(misses, " "))
	_, table, _ := strings.Cut(docs, "| Not judged with "+caps.Title+" |")
	table, _, _ = strings.Cut(table, "\n\n")
	var listed []string
	for _, row := range strings.Split(table, "\n")[min(2, strings.Count(table, "\n")):] {
		first, _, _ := strings.Cut(strings.TrimPrefix(row, "| "), " |")
		listed = append(listed, first+".")
	}
	d.same("what docs/gate.md says that it misses", listed, misses)
}
