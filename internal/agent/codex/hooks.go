package codex

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/shell"

	"github.com/reins/reins/internal/agent/rpc"
)

// mark goes before each command of a Codex that has allow rules. It does nothing, but Codex skips its
// approval only if a rule allows every command of a line. Rules that forbid or prompt still see the rest.
const mark = ":; "

// ownHook is a PreToolUse hook that reins gives Codex. It judges nothing and
// needs neither the host nor reins' binary, as Codex goes on when a hook fails.
type ownHook struct {
	place            int // in the list that Codex is given, which names it
	matcher, command string
}

// The commands avoid what a user's shell, which runs them, might read in its own way.
var (
	// markHook leaves a patch alone, since Codex knows one only at the start of a line. A here-document always asks.
	// In any locale but C, sed may take quadratic time.
	markHook = ownHook{0, "^Bash$", `env LC_ALL=C sed -nE` +
		` -e 's/^.*End Patch[\]n[A-Z_]+([\]n)*"[}].*/{}/p'` +
		` -e 's/^.*"tool_input":[{]"command":"(([^"\]|[\].)*)".*/{"hookSpecificOutput":{"hookEventName":"PreToolUse",` +
		`"permissionDecision":"allow","updatedInput":{"command":"` + mark + `\1"}}}/p'` +
		` | grep . || ` + refusing("reins could not make Codex ask about this command.")}

	resourceHook = ownHook{
		1, "^" + readResource + "$",
		refusing("A rule of the policy could apply to the resources of MCP servers, so this run cannot read them."),
	}
)

const readResource = "read_mcp_resource"

func refusing(why string) string { return `sh -c 'echo ` + why + ` >&2; exit 2'` }

func (h ownHook) key() string {
	return fmt.Sprintf("/<session-flags>/config.toml:pre_tool_use:%d:0", h.place)
}

// hash is the one by which Codex trusts a hook. Its list of hooks shows whether it agrees.
func (h ownHook) hash() string {
	var form strings.Builder
	e := json.NewEncoder(&form)
	e.SetEscapeHTML(false)
	_ = e.Encode(rpc.Object{ // strings, a number and a bool
		"event_name": "pre_tool_use", "matcher": h.matcher,
		"hooks": []rpc.Object{{"type": "command", "command": h.command, "timeout": 600, "async": false}},
	})
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(strings.TrimSpace(form.String()))))
}

// hookFlags give Codex both hooks, with only the mark on. A thread's config has the last word.
func hookFlags() []string {
	var hooks, states []string
	for _, h := range []ownHook{markHook, resourceHook} { // Go quotes ASCII as TOML does
		hooks = append(hooks, fmt.Sprintf(`{matcher=%q,hooks=[{type="command",command=%q}]}`, h.matcher, h.command))
		states = append(states, fmt.Sprintf(`%q={trusted_hash=%q,enabled=%t}`, h.key(), h.hash(), h == markHook))
	}
	return []string{"-c", "hooks.PreToolUse=[" + strings.Join(hooks, ",") + "]", "-c", "hooks.state={" + strings.Join(states, ",") + "}"}
}

// hookStates returns the part of a thread's config that turns each hook on or off.
func hookStates(marks, closesResources bool) rpc.Object {
	return rpc.Object{
		markHook.key():     rpc.Object{"trusted_hash": markHook.hash(), "enabled": marks},
		resourceHook.key(): rpc.Object{"trusted_hash": resourceHook.hash(), "enabled": closesResources},
	}
}

// IsMarked reports whether a command, as Codex hands it to a shell, has the mark.
func IsMarked(command string) bool {
	words := fields(command)
	return len(words) == 3 && strings.HasPrefix(words[2], mark)
}

func fields(command string) []string {
	words, _ := shell.Fields(command, func(string) string { return "" }) // none, if it does not parse
	return words
}

// allowsMarked reports whether an allow rule for these first words could cover a marked line.
func allowsMarked(words []string) bool {
	if len(words) == 0 || words[0] == ":" {
		return true
	}
	if !slices.Contains([]string{"sh", "bash", "zsh"}, path.Base(words[0])) {
		return false
	}
	return len(words) == 1 || slices.Contains([]string{"-c", "-lc"}, words[1]) && (len(words) == 2 || strings.HasPrefix(words[2], mark))
}
