// Package testkit lets tests run real agents that see nothing of the machine's
// own: no settings, no credentials and no model but a scripted one.
package testkit

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// ClaudeVersion and the next three are the pinned releases of the agents. The Makefile and the app's tests read them here.
const ClaudeVersion = "2.1.358"

const CodexVersion = "0.177.3"

const OpenCodeVersion = "1.19.5"

const GeminiVersion = "0.72.0"

// ViteVersion is that of the development server which the app's tests preview.
const ViteVersion = "8.4.6"

// OldestClaudeVersion and the next are the oldest releases that must keep working. make full runs the agents' tests with these too.
const OldestClaudeVersion = "2.1.328"

const OldestCodexVersion = "0.169.0"

// Oldest reports whether this run has the oldest releases in place of the pinned ones.
func Oldest() bool { return os.Getenv("REINS_TEST_RELEASES") == "oldest" }

// Full reports whether make full runs the tests.
func Full() bool { return os.Getenv("REINS_TEST_FULL") == "1" }

// FullOnly skips a test unless make full runs it. It is for long stories, and
// for the repeats of a behaviour with further agents.
func FullOnly(tb testing.TB) {
	tb.Helper()
	if !Full() {
		tb.Skip("make full runs this")
	}
}

// Patience is how long a test waits for something that should happen at once.
// It is long because only a failing test ever waits it out, and outlasts the
// minute after which a host replaces an agent that hung at its start.
const Patience = 2 * time.Minute

// Claude returns the path of the pinned Claude Code, a file named claude alone in
// its folder. Without it the test is skipped, or fails where tools are required.
func Claude(tb testing.TB) string {
	tb.Helper()
	if Oldest() {
		return pinned(tb, "claude-code-"+OldestClaudeVersion, "claude")
	}
	return pinned(tb, "claude-code-"+ClaudeVersion, "claude")
}

// Codex is [Claude] for Codex.
func Codex(tb testing.TB) string {
	tb.Helper()
	if Oldest() {
		return pinned(tb, "codex-"+OldestCodexVersion, "codex")
	}
	return pinned(tb, "codex-"+CodexVersion, "codex")
}

// OpenCode is [Claude] for OpenCode.
func OpenCode(tb testing.TB) string {
	tb.Helper()
	return pinned(tb, "opencode-"+OpenCodeVersion, "opencode")
}

// Gemini is [Claude] for Gemini CLI, a script that needs node on the PATH.
func Gemini(tb testing.TB) string {
	tb.Helper()
	return pinned(tb, "gemini-"+GeminiVersion, "gemini")
}

func pinned(tb testing.TB, release, name string) string {
	tb.Helper()
	root, err := Root()
	if err != nil {
		tb.Fatal(err)
	}
	path := filepath.Join(root, ".tools", release, "bin", name)
	if _, err := os.Stat(path); err != nil {
		Missing(tb, release)
	}
	return path
}

// ClaudePath returns where make tools puts Claude Code in the repository at root.
func ClaudePath(root string) string {
	return filepath.Join(root, ".tools", "claude-code-"+ClaudeVersion, "bin", "claude")
}

// Missing ends a test for want of a tool: with a failure under make test or in
// CI, and otherwise with a skip.
func Missing(tb testing.TB, tool string) {
	tb.Helper()
	why := tool + " is not installed: run make tools"
	if os.Getenv("REINS_TEST_REQUIRE_TOOLS") == "1" || os.Getenv("CI") != "" {
		tb.Fatal(why)
	}
	SkipAloud(tb, why)
}

// SkipAloud skips a test, and says so on the terminal: without -v, go test
// hides the skips and the output of a package that passes.
func SkipAloud(tb testing.TB, why string) {
	tb.Helper()
	if tty, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0); err == nil {
		if !testing.Verbose() {
			_, _ = fmt.Fprintf(tty, "skip %s: %s\n", tb.Name(), why)
		}
		_ = tty.Close()
	}
	tb.Skip(why)
}

// startDir is read early, since tests may change folder.
var startDir, _ = os.Getwd()

// Root returns the top folder of the repository that the process started in.
func Root() (string, error) {
	for dir := startDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("find the repository: no go.mod at or above " + startDir)
}

// Env returns a whole environment for an agent, or for a reins that starts one.
// It inherits nothing. The folders in path lead PATH, ahead of the system's.
// Temporary files go in home, which must exist.
func Env(home, modelURL string, path ...string) []string {
	return []string{
		"HOME=" + home,
		"TMPDIR=" + home,
		"PATH=" + strings.Join(append(slices.Clip(path), "/usr/bin", "/bin"), string(os.PathListSeparator)),
		"SHELL=/bin/bash",
		"LANG=C.UTF-8",
		"ANTHROPIC_BASE_URL=" + modelURL,
		"ANTHROPIC_API_KEY=dummy-key",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		"DISABLE_AUTOUPDATER=1",
		"DISABLE_TELEMETRY=1",
		"DISABLE_ERROR_REPORTING=1",
	}
}

// Eventually returns once cond holds, and fails the test after [Patience].
func Eventually(tb testing.TB, what string, cond func() bool) {
	tb.Helper()
	deadline := time.Now().Add(Patience)
	for pause := time.Millisecond; !cond(); pause = min(2*pause, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("waited %v for %s", Patience, what)
		}
		time.Sleep(pause)
	}
}
