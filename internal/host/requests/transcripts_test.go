package requests

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/host/hostdb"
	"github.com/reins/reins/internal/host/rules"
	"github.com/reins/reins/internal/host/settings"
	"github.com/reins/reins/internal/testkit"
	wire "github.com/reins/reins/wire/link"
)

func TestTitleOf_LooksPastALargeCallAheadOfThePrompt(t *testing.T) {
	db, claudeHome := testkit.Must(hostdb.Open(home.Dir(t.TempDir()))), t.TempDir()
	defer db.Close()
	h := Transcripts{Settings: testkit.Must(settings.Load(db, rules.Powers{}, settings.Defaults{Protocol9: home.Protocol9{AgentHome: claudeHome}}))}
	entry := wire.TranscriptEntry{ProjectSlug: "-work", SessionID: "5ae49216-9c97-43e9-8372-c167d0d962a9"}
	path := filepath.Join(claudeHome, "projects", entry.ProjectSlug, entry.SessionID+".jsonl")
	testkit.Check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	testkit.Check(t, os.WriteFile(path, []byte(`{"type":"call-started","input":"`+strings.Repeat("x", 1<<20)+`"}
{"type":"user","uuid":"u1","cwd":"/work","message":{"role":"user","content":"Fix the parser"}}
`), 0o600))
	title, cwd := h.titleOf(entry)
	testkit.Same(t, "the title and the folder", []string{title, cwd}, []string{"Fix the parser", "/work"})
}
