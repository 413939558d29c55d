package inline

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/base/lazy"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/workspace"
)

// instructionNames are the files that Claude loads from a folder, with those in its .claude/rules.
var instructionNames = []string{"CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".claude/CLAUDE.md"}

const (
	importDepth = 5 // Claude's own limit
	maxImports  = 1000
)

// imports returns the files that instructions would bring in: those that Claude starts
// with, those of the folders that a read leads down to, or those that an edit is about to write.
func (p Places) imports(call gate.Call) []string {
	found := importer{userHome: p.UserHome, project: p.Project}
	if call.Tool == claude.StartTool {
		for dir := range workspace.Upward(p.Project, "/") {
			found.inFolder(dir)
		}
	}
	for _, path := range call.Paths {
		if !filepath.IsAbs(path) {
			path = filepath.Join(call.Cwd, path)
		}
		if call.Kind == string(api.ToolRead) {
			for dir := range workspace.Upward(filepath.Dir(path), "/") {
				if dir != p.Project && workspace.Within(p.Project, dir) { // the session's own were loaded at its start
					found.inFolder(dir)
				}
			}
		} else if slices.Contains(instructionNames, filepath.Base(path)) || strings.Contains(path, "/.claude/rules/") {
			found.inText(filepath.Dir(path), agent.ArgsOf(call.Input).Text("content", "new_string"), 0)
		}
	}
	return found.paths
}

type importer struct {
	userHome string
	project  string // Claude imports nothing from outside it
	paths    []string
}

func (m *importer) inFolder(dir string) {
	for _, name := range instructionNames {
		m.inFile(filepath.Join(dir, name), 0)
	}
	// A folder that cannot be read holds no rules for Claude either.
	_ = filepath.WalkDir(filepath.Join(dir, ".claude", "rules"), func(path string, _ fs.DirEntry, _ error) error {
		if strings.HasSuffix(path, ".md") {
			m.inFile(path, 0)
		}
		return nil
	})
}

func (m *importer) inFile(path string, depth int) {
	content, _, err := read(path)
	if err != nil {
		return
	}
	if real := gate.ResolveOnDisk(path); depth == 0 && filepath.Dir(real) != gate.ResolveOnDisk(filepath.Dir(path)) || filepath.Ext(real) != ".md" {
		m.add(real) // it is a link
	}
	m.inText(filepath.Dir(path), content, depth)
}

var code = lazy.MustCompile("(?s)```.*?```|`[^`\n]+`")

// inText passes over code, where Claude takes an @ for text.
func (m *importer) inText(dir, content string, depth int) {
	mentions, _ := claude.Mentions(code.ReplaceAllString(content, " ")) // too many are no file's names
	for _, path := range mentions {
		if rest, ok := strings.CutPrefix(path, "~/"); ok {
			path = filepath.Join(m.userHome, rest)
		} else if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		if _, err := workspace.ReadStart(path, 0); err == nil && m.add(path) && depth < importDepth {
			m.inFile(path, depth+1)
		}
	}
}

func (m *importer) add(path string) bool {
	if !workspace.Within(m.project, gate.ResolveOnDisk(path)) || len(m.paths) == maxImports || slices.Contains(m.paths, path) {
		return false
	}
	m.paths = append(m.paths, path)
	return true
}
