package agent

import (
	"os"
	"path/filepath"
	"strings"
)

// Needs is what an agent must have in a sandbox, beyond what any program has there. All paths are absolute.
//
// Each of the program's own folders is an empty, private one in the sandbox, which lasts for the run. These put things in them.
type Needs struct {
	Readable []string // such as its settings; an absent one is passed over
	Writable []string // folders, which are made if need be, like the next
	ReadOnly []string // in those

	// Kept are private folders that last from run to run. They are for conversations that the agent does not store by project.
	Kept []string
	// Carried are real files below those, which are copied into them unless they are there: a conversation that began outside.
	Carried []string
	Files   map[string][]byte // to be there at the start. What the agent does to them is lost
	Logins  []Login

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

// EntriesBut returns the paths in a folder, less those whose names match one of some patterns.
func EntriesBut(folder, patterns string) (paths []string) {
	entries, _ := os.ReadDir(folder) // an agent that has never run has none
next:
	for _, entry := range entries {
		for pattern := range strings.FieldsSeq(patterns) {
			if matched, _ := filepath.Match(pattern, entry.Name()); matched {
				continue next
			}
		}
		paths = append(paths, filepath.Join(folder, entry.Name()))
	}
	return paths
}

// HasPrefix returns a function that reports whether a name starts with one of some words.
func HasPrefix(words ...string) func(name string) bool {
	return func(name string) bool {
		for _, word := range words {
			if strings.HasPrefix(name, word) {
				return true
			}
		}
		return false
	}
}
