package host

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/testkit"
	wire "github.com/reins/reins/wire/link"
)

func TestTitleOf_LooksPastALargeCallAheadOfThePrompt(t *testing.T) {
	h := &Host{machine: gate.Gate{ClaudeHome: t.TempDir()}}
	entry := wire.TranscriptEntry{ProjectSlug: "-work", SessionID: "5ae49216-9c97-43e9-8372-c167d0d962a9"}
	path := filepath.Join(h.claudeFolder(), "projects", entry.ProjectSlug, entry.SessionID+".jsonl")
	testkit.Check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	testkit.Check(t, os.WriteFile(path, []byte(`{"type":"call-started","input":"`+strings.Repeat("x", 1<<20)+`"}
{"type":"user","uuid":"u1","cwd":"/work","message":{"role":"user","content":"Fix the parser"}}
`), 0o600))
	title, cwd := h.titleOf(entry)
	testkit.Same(t, "the title and the folder", []string{title, cwd}, []string{"Fix the parser", "/work"})
}
