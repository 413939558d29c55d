package gemini

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/workspace"
)

// settings are the members of Gemini's settings.json that decide what it asks about.
type settings struct {
	Tools struct {
		Allowed, Core, Exclude, ConfirmationRequired []string
		DisableLLMCorrection                         *bool
		Sandbox                                      any
	}
	Security                      struct{ FolderTrust struct{ Enabled *bool } }
	MCPServers                    map[string]struct{ Trust bool }
	PolicyPaths, AdminPolicyPaths []string

	hasServers bool
	trustedBy  map[string]string // the file that says to trust a server, by its name
}

// machine is where Gemini looks for its files.
type machine struct {
	agent.Place
	home, system string
}

func machineOf(place agent.Place) machine {
	m := machine{Place: place, system: "/etc/gemini-cli"}
	if runtime.GOOS == "darwin" {
		m.system = "/Library/Application Support/GeminiCli"
	}
	m.home = filepath.Join(cmp.Or(m.getenv("GEMINI_CLI_HOME"), m.getenv("HOME")), ".gemini")
	return m
}

func (m machine) getenv(name string) string { return agent.Getenv(m.Env, name) }

// settings reads its files from the weakest to the strongest, and reports whether it trusts the folder.
func (m machine) settings() (s settings, trusted bool, err error) {
	system := cmp.Or(m.getenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH"), filepath.Join(m.system, "settings.json"))
	defaults := cmp.Or(m.getenv("GEMINI_CLI_SYSTEM_DEFAULTS_PATH"), filepath.Join(filepath.Dir(system), "system-defaults.json"))
	files := []string{defaults, filepath.Join(m.home, "settings.json"), system}
	if s, err = merge(files); err != nil {
		return s, false, err
	}
	if trusted, err = m.trusts(s); !trusted {
		return s, false, err
	}
	s, err = merge(slices.Insert(files, 2, filepath.Join(m.Cwd, ".gemini", "settings.json")))
	return s, true, err
}

func merge(files []string) (s settings, err error) {
	s.trustedBy = map[string]string{}
	for _, file := range files {
		// These lists add up, and every other member replaces.
		excluded, policies, adminPolicies := s.Tools.Exclude, s.PolicyPaths, s.AdminPolicyPaths
		s.Tools.Exclude, s.PolicyPaths, s.AdminPolicyPaths, s.MCPServers = nil, nil, nil, nil
		if err := readJSON(file, &s); err != nil {
			return s, err
		}
		s.Tools.Exclude = append(excluded, s.Tools.Exclude...)
		s.PolicyPaths, s.AdminPolicyPaths = append(policies, s.PolicyPaths...), append(adminPolicies, s.AdminPolicyPaths...)
		s.hasServers = s.hasServers || len(s.MCPServers) > 0
		for name, server := range s.MCPServers {
			delete(s.trustedBy, name)
			if server.Trust {
				s.trustedBy[name] = file
			}
		}
	}
	return s, nil
}

// trusts goes as Gemini does: by the longest entry of its list that holds the folder.
func (m machine) trusts(s settings) (bool, error) {
	switch said := m.getenv("GEMINI_CLI_TRUST_WORKSPACE"); {
	case m.getenv("GEMINI_RESTRICTED_MODE") == "true":
		return false, nil
	case m.Trust == agent.TrustAll, said == "true":
		return true, nil
	case said == "false":
		return false, nil
	case s.Security.FolderTrust.Enabled != nil && !*s.Security.FolderTrust.Enabled:
		return true, nil
	}
	var folders map[string]string
	err := readJSON(cmp.Or(m.getenv("GEMINI_CLI_TRUSTED_FOLDERS_PATH"), filepath.Join(m.home, "trustedFolders.json")), &folders)
	longest := ""
	for _, entry := range slices.Sorted(maps.Keys(folders)) {
		folder := entry
		if folders[entry] == "TRUST_PARENT" {
			folder = filepath.Dir(entry)
		}
		if real, err := filepath.EvalSymlinks(folder); err == nil && workspace.Within(real, m.Cwd) && len(entry) > len(longest) {
			longest = entry
		}
	}
	return strings.HasPrefix(folders[longest], "TRUST_"), err
}

// contained reports whether it would start itself again in a container, which reins' policy is not in.
func (m machine) contained(s settings) bool {
	how := s.Tools.Sandbox
	if members, ok := how.(map[string]any); ok {
		if how = members["enabled"]; how == true && members["command"] != nil {
			how = members["command"]
		}
	}
	switch cmp.Or(strings.ToLower(strings.TrimSpace(m.getenv("GEMINI_SANDBOX"))), fmt.Sprint(how)) {
	case "<nil>", "", "0", "false", "sandbox-exec":
		return false
	case "1", "true":
		return runtime.GOOS != "darwin"
	}
	return true
}

// readJSON takes comments, and a missing file for an empty one.
func readJSON(file string, v any) error {
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if err := json.Unmarshal(agent.PlainJSON(data), v); err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	return nil
}
