package e2e_test

// The tool calls that tests have the model make.

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
)

// calls scripts a reply for each block.
func (d desk) calls(blocks ...model.Block) string {
	var steps []model.Step
	for _, b := range blocks {
		steps = append(steps, model.Reply(b))
	}
	return d.Model.Script(steps...)
}

func shellCall(command string) model.Block {
	return model.Tool("Bash", map[string]any{"command": command})
}

func shellStep(command string) model.Step { return model.Reply(shellCall(command)) }

func (d desk) readCall(name string) model.Block {
	return model.Tool("Read", map[string]any{"file_path": filepath.Join(d.Home, name)})
}

func (d desk) writeCall(name, content string) model.Block {
	return model.Tool("Write", map[string]any{"file_path": filepath.Join(d.Home, name), "content": content})
}

func subagentCall(prompt string, background bool) model.Block {
	return model.Tool("Agent", map[string]any{"description": "a helper", "subagent_type": "general-purpose", "prompt": prompt, "run_in_background": background})
}

// questionCall asks each question, given as its text and then its options. A text that starts with "Any" takes several.
func questionCall(questions ...[]string) model.Block {
	var list []map[string]any
	for _, q := range questions {
		var options []map[string]any
		for _, label := range q[1:] {
			options = append(options, map[string]any{"label": label, "description": "Choose " + label})
		}
		words := strings.Fields(strings.TrimSuffix(q[0], "?"))
		list = append(list, map[string]any{"question": q[0], "header": words[len(words)-1], "multiSelect": words[0] == "Any", "options": options})
	}
	return model.Tool("AskUserQuestion", map[string]any{"questions": list})
}

// namedCall takes the arguments as names and values.
func namedCall(tool string, pairs ...any) model.Block {
	input := map[string]any{}
	for pair := range slices.Chunk(pairs, 2) {
		input[fmt.Sprint(pair[0])] = pair[1]
	}
	return model.Tool(tool, input)
}

func meshCall(tool string, pairs ...any) model.Block { return namedCall("mcp__reins__"+tool, pairs...) }

func codexShell(command string) model.Block {
	return model.Tool("exec_command", map[string]any{"cmd": command})
}

// codexServer starts a command that outlives the call, and leaves its pid in a file.
func codexServer(file string) model.Block {
	return model.Tool("exec_command", map[string]any{"cmd": "echo $$ >" + file + "; exec sleep 600", "yield_time_ms": 250})
}

func codexPatch(lines ...string) model.Block {
	return model.Freeform("apply_patch", "*** Begin Patch\n"+strings.Join(lines, "\n")+"\n*** End Patch\n")
}

func codexQuestions(questions ...[]string) model.Block {
	var list []any
	for i, q := range questions {
		var options []any
		for _, label := range q[1:] {
			options = append(options, map[string]any{"label": label, "description": "Choose " + label})
		}
		list = append(list, map[string]any{"id": "q" + strconv.Itoa(i), "header": "Choice", "question": q[0], "options": options})
	}
	return model.Tool("request_user_input", map[string]any{"questions": list})
}

// modelID returns the model that an alias stands for in the Claude Code under test.
func modelID(alias string) string {
	if testkit.Oldest() {
		return "claude-" + alias + "-5-5"
	}
	return "claude-" + alias + "-5-6"
}

// claudeAllows gives Claude allow rules of its own. It replaces the user's settings.
func (d desk) claudeAllows(rules ...string) {
	d.writeJSON(".claude/settings.json", map[string]any{"permissions": map[string]any{"allow": rules}})
}
