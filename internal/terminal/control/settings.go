package control

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reins/reins/internal/base/lazy"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/home"
)

// events are those of Claude Code's hooks that a host goes by.
var events = strings.Fields("SessionStart UserPromptSubmit UserPromptExpansion PreToolUse PermissionRequest PostToolUse PostToolUseFailure Stop StopFailure SessionEnd")

// A request for permission waits as long as its dialog does. JavaScript's timers end at 24 days.
const (
	hookSeconds = 30
	askSeconds  = 20 * 24 * 60 * 60
)

// ours knows the commands that [Command] makes, whichever binary and home they name.
var ours = lazy.MustCompile(`^(test -x .* \|\| exit 0; )?exec ((?:"\$HOME")?'.*') hook --home ((?:"\$HOME")?'.*')( --started \d+)?$`)

// HasHooks reports whether settings have any such command.
func HasHooks(settings []byte) bool { return bytes.Contains(settings, []byte("' hook --home ")) }

// Command returns the shell line of the hook: for the session that started as a process, or for 0 that of every terminal.
func Command(exe string, dir home.Dir, started int) string {
	if started != 0 {
		return fmt.Sprintf("exec %s hook --home %s --started %d", text.ShellQuote(exe), text.ShellQuote(string(dir)), started)
	}
	// This one lies in the user's own file, which may outlast reins or be shared with machines that lack it.
	return fmt.Sprintf("test -x %[1]s || exit 0; exec %[1]s hook --home %s", portable(exe), portable(string(dir)))
}

const homeWord = `"$HOME"`

// portable quotes a path, and names the user's home by its variable.
func portable(path string) string {
	if userHome, err := os.UserHomeDir(); err == nil {
		if rest, ok := strings.CutPrefix(path, strings.TrimSuffix(userHome, "/")+"/"); ok {
			return homeWord + text.ShellQuote("/"+rest)
		}
	}
	return text.ShellQuote(path)
}

// pathOf is the reverse of [portable] and of [text.ShellQuote].
func pathOf(word string) string {
	word, inHome := strings.CutPrefix(word, homeWord)
	path := strings.ReplaceAll(word[1:len(word)-1], `'\''`, "'")
	if userHome, err := os.UserHomeDir(); err == nil && inHome {
		return filepath.Join(userHome, path)
	}
	return path
}

// WithHooks returns Claude Code's settings with that command in place of any of ours, or with "" with
// none. All else stays as it is, in its order. A strict hook blocks a tool call if it cannot run.
func WithHooks(settings []byte, command string, strict bool) ([]byte, error) {
	top, err := readObject(bytes.TrimPrefix(settings, []byte("\xef\xbb\xbf")))
	if err != nil {
		return nil, err
	}
	hooks, err := readObject(top.get("hooks"))
	if err != nil {
		return nil, fmt.Errorf("hooks: %w", err)
	}
	had := len(hooks)
	for _, event := range events {
		groups, err := withoutOurs(hooks.get(event))
		if err != nil {
			return nil, fmt.Errorf("hooks.%s: %w", event, err)
		}
		if command != "" {
			groups = append(groups, encode(map[string]any{"hooks": []any{entry(event, command, strict)}}))
		}
		if len(groups) > 0 {
			hooks.set(event, encode(groups))
		} else if before := hooks.get(event); bytes.Contains(before, []byte("{")) { // it had only ours
			hooks.set(event, nil)
		}
	}
	if len(hooks) > 0 {
		top.set("hooks", hooks.raw())
	} else if had > 0 {
		top.set("hooks", nil)
	}
	if strict { // either would silence them
		env, err := readObject(top.get("env"))
		if err != nil {
			return nil, fmt.Errorf("env: %w", err)
		}
		env.set("CLAUDE_CODE_SIMPLE", encode("0"))
		top.set("env", env.raw())
		top.set("disableAllHooks", encode(false))
	}
	var out bytes.Buffer
	err = json.Indent(&out, top.raw(), "", "  ")
	return append(out.Bytes(), '\n'), err
}

// WithoutSkillShell returns Claude Code's settings with the shell lines of skills turned off.
func WithoutSkillShell(settings []byte) ([]byte, error) {
	top, err := readObject(settings)
	if err != nil {
		return nil, err
	}
	top.set("disableSkillShellExecution", encode(true))
	return top.raw(), nil
}

// WithoutOwnSandbox returns Claude Code's settings with its own sandbox off, as that cannot be made inside ours.
func WithoutOwnSandbox(settings []byte) ([]byte, error) {
	top, err := readObject(settings)
	if err != nil {
		return nil, err
	}
	top.set("sandbox", encode(map[string]bool{"enabled": false}))
	return top.raw(), nil
}

func entry(event, command string, strict bool) any {
	e := struct {
		Type      string `json:"type"`
		Command   string `json:"command"`
		Timeout   int    `json:"timeout,omitempty"`
		OnFailure string `json:"onFailure,omitempty"`
	}{Type: "command", Command: command, Timeout: hookSeconds}
	switch {
	case event == "PermissionRequest":
		e.Timeout = askSeconds
	case event == "SessionEnd": // Claude's own is short, so that it quits at once
		e.Timeout = 0
	case event == "PreToolUse" && strict:
		e.OnFailure = "block"
	}
	return e
}

// withoutOurs returns an event's groups of hooks.
func withoutOurs(list json.RawMessage) (kept []json.RawMessage, err error) {
	var groups []json.RawMessage
	if list != nil && json.Unmarshal(list, &groups) != nil {
		return nil, errors.New("it is not a list")
	}
	for _, raw := range groups {
		var entries []json.RawMessage
		group, err := readObject(raw)
		if err != nil || json.Unmarshal(group.get("hooks"), &entries) != nil { // not of a form that we write
			kept = append(kept, raw)
			continue
		}
		others := slices.DeleteFunc(slices.Clone(entries), func(entry json.RawMessage) bool {
			var e struct{ Command string }
			return json.Unmarshal(entry, &e) == nil && ours.MatchString(e.Command)
		})
		if len(others) == len(entries) {
			kept = append(kept, raw)
		} else if len(others) > 0 {
			group.set("hooks", encode(others))
			kept = append(kept, group.raw())
		}
	}
	return kept, nil
}
