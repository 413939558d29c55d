package rig

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/terminal/tmux"
	"github.com/reins/reins/internal/testkit"
)

// PrepareClaude puts the real Claude Code on the PATH, with a home in which its TUI opens no dialog at the start.
func (m *Machine) PrepareClaude() {
	m.T.Helper()
	m.Link("claude", testkit.Claude(m.T))
	m.WriteFile(".claude.json", fmt.Sprintf(`{"hasCompletedOnboarding": true,
"customApiKeyResponses": {"approved": ["dummy-key"], "rejected": []},
"projects": {%q: {"hasTrustDialogAccepted": true}}}`, m.Work))
	// Its inbox socket goes here, so the path must be short.
	dir, err := os.MkdirTemp("", "run")
	testkit.Check(m.T, err)
	m.T.Cleanup(func() { _ = os.RemoveAll(dir) })
	m.Env = append(m.Env, "XDG_RUNTIME_DIR="+dir)
}

// PrepareCodex is [Machine.PrepareClaude] for Codex. Settings are those of [Machine.AddCodex].
// It asks before a command that has "sandbox_permissions": "require_escalated".
func (m *Machine) PrepareCodex(settings ...string) {
	m.T.Helper()
	m.AddCodex(append([]string{
		`notice.model_migrations = {"gpt-5.5" = "gpt-6-sol"}`,
		`sandbox_workspace_write.exclude_slash_tmp = true`, // or it leaves folders there
		fmt.Sprintf(`projects = {%q = {trust_level = "trusted"}}`, m.Work),
	}, settings...)...)
}

// Shell returns an interactive shell, whose prompt is "$ ", in a tmux of its own.
func (m *Machine) Shell(width, height int) *Terminal {
	m.T.Helper()
	t := m.newTerminal(width, height, "env", "PS1=$ ", "HISTFILE=", "bash", "--norc", "--noprofile")
	t.Await("$")
	return t
}

// Pane returns the terminal's only pane.
func (t *Terminal) Pane() tmux.Pane {
	return tmux.Pane{Socket: filepath.Join(t.dir, "socket"), ID: "%0"}
}

// Tmux runs a command of tmux on the terminal's server, and returns its output.
func (t *Terminal) Tmux(args ...string) string { return t.tmux(args...) }

// Type types text, and no Enter.
func (t *Terminal) Type(text string) { t.tmux("send-keys", "-l", "--", text) }

// TUI is an agent that a person has started from a shell.
type TUI struct {
	*Terminal
	Agent   string
	Process proc.ID
}

// ClaudeTUI starts Claude Code, 100 columns by 40 rows, in the mode that asks, and returns once it shows its composer. Call [Machine.PrepareClaude] first.
func (m *Machine) ClaudeTUI(args ...string) *TUI {
	m.T.Helper()
	t := m.Shell(100, 40).Launch("claude", append([]string{"--permission-mode", "manual"}, args...)...)
	t.Await("manual mode on")
	return t
}

// CodexTUI is [Machine.ClaudeTUI] for Codex. Call [Machine.PrepareCodex] first.
func (m *Machine) CodexTUI(args ...string) *TUI {
	m.T.Helper()
	t := m.Shell(100, 40).Launch("codex", append([]string{"--no-daemon"}, args...)...)
	// A composer is drawn before the session is ready, but not the model's line under it.
	t.Await(" default · ")
	return t
}

// Launch starts a program from the shell's prompt, and returns once it has a process.
func (t *Terminal) Launch(program string, args ...string) *TUI {
	t.m.T.Helper()
	pidFile := filepath.Join(t.dir, "pid")
	_ = os.Remove(pidFile)
	line := []string{"echo $$ > '" + pidFile + "'; exec"}
	for _, word := range append([]string{program}, args...) {
		line = append(line, text.ShellQuote(word))
	}
	testkit.Check(t.m.T, os.WriteFile(filepath.Join(t.dir, "launch"), []byte(strings.Join(line, " ")+"\n"), 0o644))
	t.Enter("clear; sh " + filepath.Join(t.dir, "launch"))
	tui := &TUI{Terminal: t, Agent: program}
	testkit.Eventually(t.m.T, program+" to start", func() bool {
		data, _ := os.ReadFile(pidFile)
		pid, _ := strconv.Atoi(strings.TrimSpace(string(data)))
		p, err := proc.Find(pid)
		tui.Process = p.ID
		return err == nil
	})
	return tui
}

// Say pastes a prompt at the desk and submits it. Both agents take typed text with a quick Enter for a paste, and do not submit it.
func (t *Terminal) Say(prompt string) {
	t.m.T.Helper()
	t.tmux("set-buffer", "--", prompt+" ", ";", "paste-buffer", "-p", "-d", ";", "send-keys", "Enter")
}
