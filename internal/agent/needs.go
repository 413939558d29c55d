package agent

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Needs is what an agent must have in a sandbox, beyond what any program has there. All paths are absolute.
//
// Each of the program's own folders is an empty, private one in the sandbox, which lasts for the run. These put things in them.
type Needs struct {
	Readable []string // such as its settings; an absent one is passed over
	Hidden   []string // in those
	Writable []string // folders, which are made if need be. No agent outside may write there, as it would follow a link

	// Kept are private folders that last from run to run. They are for conversations that the agent does not store by project.
	Kept []string
	// Carried are real files below those, which are copied into them unless they are there: a conversation that began outside.
	Carried []string
	// Moved are such a conversation's files, which go to the first writable folder for good.
	Moved []string

	Files   map[string][]byte // to be there at the start. What the agent does to them is lost
	Fixed   map[string][]byte // likewise, and read-only
	Ensured map[string][]byte // real files that it would make at its start, and could not. Each is made if its folder is there
	Logins  []Login
	LeftOut []string // the MCP servers and variables that those copies of its settings lack, as a credential is written in each

	// Inherits reports whether the agent needs a variable that is not on the allow-list. It may be nil.
	Inherits func(name string) bool
	Env      []string // to set
	URLs     []string // of its model and its login
}

// Login is a JSON file that the agent renews by itself. The sandbox has a copy, and a renewal on either side reaches the other.
type Login struct {
	Path    string
	Members []string // the only ones that the sandbox gets, if any are named
}

// scripts are what people keep beside any agent's settings, for its hooks and instructions.
const scripts = "hooks scripts bin lib *.md *.sh *.py *.js *.mjs *.ts"

// Contents says what an agent's folder holds, by patterns of names. What is in neither list stays out
// of a sandbox unless the settings name it, as the agent's next release may keep anything there.
type Contents struct {
	Settings string // the person's
	State    string // the agent's: logins, other projects' conversations, and what it would run in another session
}

// In returns the paths in a folder that a sandbox may read. mentions is the text of the settings that run or load files.
func (c Contents) In(folder, mentions string) []string {
	return slices.DeleteFunc(EntriesBut(folder, ".* "+c.State), func(path string) bool {
		name := filepath.Base(path)
		return !matchesAny(c.Settings+" "+scripts, name) && !isMentioned(name, mentions)
	})
}

func isMentioned(name, text string) bool {
	if !strings.Contains(text, name) {
		return false
	}
	asPath, _ := regexp.MatchString(`([/@]|\{file:)`+regexp.QuoteMeta(name)+`($|[^\w.-])`, text) // a name that is no UTF-8 is not
	return asPath || strings.Contains(name, ".") && strings.Contains(text, `"`+name+`"`)
}

// EntriesBut returns the paths in a folder, less those whose names match one of some patterns.
func EntriesBut(folder, patterns string) (paths []string) {
	entries, _ := os.ReadDir(folder) // an agent that has never run has none
	for _, entry := range entries {
		if !matchesAny(patterns, entry.Name()) {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	return paths
}

func matchesAny(patterns, name string) bool {
	return slices.ContainsFunc(strings.Fields(patterns), func(pattern string) bool {
		matched, _ := filepath.Match(pattern, name) // they are constants
		return matched
	})
}

// VertexURL returns that of Google's Vertex AI in a region.
func VertexURL(region string) string {
	switch region {
	case "", "global":
		return "https://aiplatform.googleapis.com"
	case "us", "eu":
		return "https://aiplatform." + region + ".rep.googleapis.com"
	}
	return "https://" + region + "-aiplatform.googleapis.com"
}
