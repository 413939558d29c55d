package inline

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reins/reins/internal/workspace"
)

// The folders of a .claude that hold each kind of template.
var (
	skillFolders    = []string{"skills", "commands"}
	subagentFolders = []string{"agents"}
)

// managedFolders are where an administrator puts files for every user.
var managedFolders = []string{"/etc/claude-code", "/Library/Application Support/ClaudeCode"}

// The bounds of one search.
const (
	maxEntries = 100_000
	maxDepth   = 12
	maxMatches = 32
)

// search looks for the templates that Claude could mean by a name.
type search struct {
	name    string
	folders []string
	exact   []template // that have the whole name
	near    []template // that end in it, or that it ends in: Claude takes a short name where it is unique
	entries int
}

// find also reports whether it has looked everywhere.
func (p Places) find(cwd, name string, folders []string) (found []template, whole bool) {
	s := &search{name: name, folders: folders}
	roots := []string{p.Settings}
	for _, start := range slices.Concat([]string{cwd, p.Project}, p.Others) {
		for dir := range workspace.Upward(start, "/") {
			roots = append(roots, filepath.Join(dir, ".claude"))
		}
	}
	for _, dir := range managedFolders {
		roots = append(roots, filepath.Join(dir, ".claude"))
	}
	slices.Sort(roots)
	for _, root := range slices.Compact(roots) {
		s.inClaudeFolder(root, "")
	}
	if len(s.exact) == 0 {
		for _, plugin := range slices.Concat(p.Plugins, p.installedPlugins()) {
			s.inPlugin(plugin)
		}
	}
	if len(s.exact) == 0 && slices.Equal(folders, skillFolders) {
		s.belowProject(p.Project, "", 0)
	}
	if found = s.exact; len(found) == 0 {
		found = s.near
	}
	return found[:min(len(found), maxMatches)], s.entries <= maxEntries && len(found) <= maxMatches
}

func (s *search) inClaudeFolder(root, prefix string) {
	for _, folder := range s.folders {
		s.walk(filepath.Join(root, folder), prefix, "", 0)
	}
}

// inPlugin looks at all of a plugin, as its manifest may put templates in any folder.
func (s *search) inPlugin(root string) {
	var manifest struct{ Name string }
	readJSON(filepath.Join(root, ".claude-plugin", "plugin.json"), &manifest)
	if prefix, _, ok := strings.Cut(s.name, ":"); ok && manifest.Name != "" && manifest.Name != prefix {
		return
	}
	s.walk(root, manifest.Name+":", root, 0)
}

// belowProject finds the skills of a folder further down, which Claude loads once it works there.
func (s *search) belowProject(dir, below string, depth int) {
	for _, e := range s.list(dir, depth) {
		if e.Name() == ".claude" && depth > 0 {
			s.inClaudeFolder(filepath.Join(dir, ".claude"), below+":")
		} else if e.IsDir() && e.Name() != ".claude" {
			s.belowProject(filepath.Join(dir, e.Name()), filepath.Join(below, e.Name()), depth+1)
		}
	}
}

// walk tries the Markdown files below dir. It follows symlinks, as Claude does.
func (s *search) walk(dir, prefix, plugin string, depth int) {
	entries := s.list(dir, depth)
	if slices.ContainsFunc(entries, isSkillFile) && depth > 0 { // the rest of a skill's folder is its material
		entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return !isSkillFile(e) })
	}
	for _, e := range entries {
		path := filepath.Join(dir, e.Name())
		switch name, markdown := strings.CutSuffix(strings.ToLower(e.Name()), ".md"); {
		case isSkillFile(e):
			s.try(path, strings.TrimSuffix(prefix, ":"), plugin)
		case markdown:
			s.try(path, prefix+e.Name()[:len(name)], plugin)
		case e.Type().IsRegular():
		case plugin != "" && depth == 0 && slices.Contains(slices.Concat(skillFolders, subagentFolders), e.Name()):
			if slices.Contains(s.folders, e.Name()) {
				s.walk(path, prefix, plugin, depth+1)
			}
		default:
			s.walk(path, prefix+e.Name()+":", plugin, depth+1)
		}
	}
}

func isSkillFile(e os.DirEntry) bool { return strings.EqualFold(e.Name(), "SKILL.md") }

func (s *search) list(dir string, depth int) []os.DirEntry {
	if base := filepath.Base(dir); s.entries > maxEntries || depth > maxDepth || base == ".git" || base == "node_modules" {
		return nil
	}
	entries, _ := os.ReadDir(dir + "/.") // what is no folder holds nothing
	s.entries += len(entries)
	return entries
}

// try takes a file if its place or its front matter gives it the name.
func (s *search) try(path, name, plugin string) {
	t, err := readTemplate(path, plugin)
	s.entries += len(t.body) >> 12 // reading counts too
	if err != nil {
		return
	}
	own := strings.Join(t.list("name"), " ")
	switch {
	case name == s.name:
		s.exact = append(s.exact, t)
	case own == s.name && plugin == "" && slices.Equal(s.folders, subagentFolders): // a subagent goes by this one
		s.exact = append(s.exact, t)
	case lastPart(name) == lastPart(s.name), own != "" && lastPart(own) == lastPart(s.name):
		s.near = append(s.near, t)
	}
}

func lastPart(name string) string { return name[strings.LastIndex(name, ":")+1:] }

// installedPlugins returns their folders. One from a marketplace on this disk is loaded from there, and not from its copy.
func (p Places) installedPlugins() (folders []string) {
	var (
		installed struct {
			Plugins map[string][]struct{ InstallPath string }
		}
		marketplaces map[string]struct {
			Source          struct{ Source string }
			InstallLocation string
		}
	)
	readJSON(filepath.Join(p.Settings, "plugins", "installed_plugins.json"), &installed)
	readJSON(filepath.Join(p.Settings, "plugins", "known_marketplaces.json"), &marketplaces)
	for _, installs := range installed.Plugins {
		for _, install := range installs {
			folders = append(folders, install.InstallPath)
		}
	}
	for _, m := range marketplaces {
		var catalogue struct{ Plugins []struct{ Source any } }
		if m.Source.Source == "directory" || m.Source.Source == "file" {
			readJSON(filepath.Join(m.InstallLocation, ".claude-plugin", "marketplace.json"), &catalogue)
		}
		for _, plugin := range catalogue.Plugins {
			if relative, ok := plugin.Source.(string); ok {
				folders = append(folders, filepath.Join(m.InstallLocation, relative))
			}
		}
	}
	slices.Sort(folders)
	return slices.DeleteFunc(slices.Compact(folders), func(folder string) bool { return !filepath.IsAbs(folder) })
}

// readJSON leaves v as it is if there is no such file. Templates that it would have led to are then not found, and so not run.
func readJSON(path string, v any) {
	if content, _, err := read(path); err == nil {
		_ = json.Unmarshal([]byte(content), v)
	}
}
