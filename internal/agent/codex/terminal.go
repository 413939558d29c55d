package codex

import (
	"maps"
	"path/filepath"

	"github.com/pelletier/go-toml/v2"
)

// Codex's own sandbox cannot be made inside ours, which forbids mounts.
const (
	sandboxSetting = "sandbox_mode"
	noSandbox      = "danger-full-access"
)

// UnwalledFlags return those that turn it off in a server.
func UnwalledFlags() []string { return []string{"-c", sandboxSetting + `="` + noSandbox + `"`} }

// UnwalledFiles does that in the files of a terminal interface, which would refuse to resume with a flag.
func UnwalledFiles(files map[string][]byte) map[string][]byte {
	files = maps.Clone(files)
	for path, data := range files {
		settings := map[string]any{}
		if filepath.Base(path) == "config.toml" && toml.Unmarshal(data, &settings) == nil { // else Codex says what is wrong
			settings[sandboxSetting] = noSandbox
			files[path], _ = toml.Marshal(settings) // it came as TOML
		}
	}
	return files
}
