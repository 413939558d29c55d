package e2e_test

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

const verdictSchema = `{"$schema":"https://json-schema.org/draft/2020-12/schema","type":"object","additionalProperties":false,
	"required":["safe","why"],"properties":{"safe":{"type":"boolean"},"why":{"type":"string"}}}`

// answers is how the agent's model hands in JSON for a schema.
func (b box) answers(value map[string]any) model.Step {
	if b.name == "claude" {
		return model.Reply(model.Tool("StructuredOutput", value))
	}
	return model.Reply(model.Text(string(testkit.Must(json.Marshal(value)))))
}

func TestScripts_AnAnswerFitsItsSchemaOrExits11(t *testing.T) {
	withEachAgent(t, func(b box) {
		b.Up()
		run := []string{"run", "--print", "--agent", b.name, "--schema", b.WriteFile("verdict.json", verdictSchema)}
		if b.name != "claude" && b.name != "codex" {
			rig.Contains(b.T, b.Expect(1, append(run, "hi")...).Stderr, "cannot be held to a schema")
			return
		}
		// A closed file's name is only a word here, so the gate lets it pass.
		verdict := map[string]any{"safe": false, "why": "~/.ssh/id_rsa"}
		good := b.Start("+secret = read()", append(run, "--attach", "-", b.Model.Script(b.answers(verdict)))...)()
		b.same("the exit and stdout", []any{good.Code, good.Stdout}, []any{0, `{"safe":false,"why":"~/.ssh/id_rsa"}` + "\n"})
		b.same("the model had the schema and stdin", []bool{b.heard(`"required":["safe","why"]`), b.heard("+secret = read()")}, []bool{true, true})

		// A new process is held to it too.
		id := rig.JSON[[]api.Session](b.Machine, "ls")[0].ID
		b.stopped(id)
		b.turn(id, b.Model.Script(b.answers(map[string]any{"safe": true, "why": "again"})))
		b.same("after a resume", b.Must("result", id), `{"safe":true,"why":"again"}`)

		if b.name == "claude" {
			b.turn(id, "/compact")
			b.same("after a compaction", b.Must("result", id), `{"safe":true,"why":"again"}`)
		}

		misfit := b.answers(map[string]any{"safe": "maybe"})
		for _, script := range []string{b.Model.Script(slices.Repeat([]model.Step{misfit}, 10)...), b.Model.Script(model.Reply(model.Text("It is safe.")))} {
			bad := b.Expect(11, append(run, script)...)
			b.same("stdout without an answer", bad.Stdout, "")
			rig.Contains(b.T, bad.Stderr, api.CodeSchemaMismatch)
		}
		if b.name == "claude" {
			b.WriteFile("verdict.json", `{"type":"object","unevaluatedProperties":false}`)
			rig.Contains(b.T, b.Expect(11, append(run, b.calls(b.shell("true")))...).Stderr, "did not take the schema")
		}
	})
}

func TestScripts_ALongAnswerIsWholeAndAlone(t *testing.T) {
	testkit.FullOnly(t)
	withEachAgent(t, func(b box) {
		b.Up()
		var answer strings.Builder
		for i := range 10_000 { // Gemini CLI takes text that repeats for a loop
			fmt.Fprintf(&answer, "%d\tcafé %x\n", i, i*i)
		}
		answer.WriteString("The end.")
		out := b.Expect(0, "run", "--print", "--sandboxed", "--agent", b.name,
			b.Model.Script(model.Reply(model.Text("Let me see."), b.shell("ls")), model.Reply(model.Text(answer.String()))))
		b.same("stdout is the answer", out.Stdout == answer.String()+"\n", true)
	})
}

// recipe returns the shell block that follows a heading of the manual.
func recipe(t *testing.T, page, heading string) string {
	text := string(testkit.Must(os.ReadFile("../docs/" + page)))
	found := regexp.MustCompile("(?s)\n#+ " + heading + "\n.*?```sh\n(.*?)```").FindStringSubmatch(text)
	if found == nil {
		t.Fatalf("%s has no recipe under %q", page, heading)
	}
	return found[1]
}

func TestScripts_TheRecipeForCI(t *testing.T) {
	b := newBox(t, subjects[0])
	b.Up()
	private := b.Run("--worktree", "a", b.Model.Script(model.Reply(model.Text("Private."))))
	token := b.script(b.Work, strings.ReplaceAll(recipe(t, "ci.md", "Make a token"), "/srv/shop", b.Work))
	b.Wait(private, 0)

	// The job has a home of its own, without the owner's login.
	job := func(lines string) (string, int) {
		cmd := b.Command("sh", "-ec", strings.ReplaceAll(lines, "/srv/shop", b.Work))
		cmd.Env = append(cmd.Env, "REINS_HOME="+t.TempDir(), "REINS_URL="+b.Login().URL, "REINS_TOKEN="+regexp.MustCompile(`reins_\S+`).FindString(token), "BUILD_ID=7")
		out, _ := cmd.CombinedOutput()
		return string(out), cmd.ProcessState.ExitCode()
	}
	b.WriteFile("work/verdict.json", verdictSchema)
	b.script(b.Work, "git add .; git commit -qm schema; git update-ref refs/remotes/origin/main HEAD")
	b.WriteFile("work/change.txt", b.Model.Script(b.answers(map[string]any{"safe": true, "why": "It is small."})))
	b.script(b.Work, "git add .; git commit -qm change")
	out, code := job(recipe(t, "ci.md", "Review a change"))
	b.same("the job's exit, after "+out, code, 0)
	b.same("its answer", b.ReadFile("work/review.json"), `{"safe":true,"why":"It is small."}`+"\n")

	for line, want := range map[string]string{
		"reins logs " + private:                             "started no session",
		"reins run --cwd ~ hi":                              "only under " + b.Work,
		"reins run --add-dir ~ hi":                          "cannot add folders",
		"reins run --cwd " + b.Session(private).Cwd + " hi": "only under",
		"reins token create more":                           "role ci cannot",
	} {
		out, code := job(line)
		b.same(line, code, 1)
		rig.Contains(t, out, want)
	}
	out, code = job(`a=$(reins run -d --worktree a hi); b=$(reins run -d hi); reins wait $a $b; reins stop $a $b; reins ls`)
	b.same("its own sessions, in "+out, []any{code, strings.Contains(out, private[:6])}, []any{0, false})
	b.same("worktrees, of which it shares none with the owner", len(rig.JSON[[]api.Worktree](b.Machine, "worktrees")), 2)
}
