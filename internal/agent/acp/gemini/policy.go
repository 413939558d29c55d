// Package gemini makes the policy under which Gemini CLI asks about every call.
//
// Of Gemini's rules, the one with the highest priority decides, and only an
// administrator's outrank all that its user may have allowed. A single such rule
// that asks would also outrank what the user has denied. So every rule of the user's
// is repeated at that level, in its order, asking where it allowed.
package gemini

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/lazy"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/sandbox"
)

// Gemini's levels, in thousandths. A rule's priority, from 0 to 999, is added to that of its source.
const (
	levelExtension = 2000
	levelUser      = 4000
	levelAdmin     = 5000
	levelReins     = 6000
	maxPriority    = 999
)

const (
	allow, ask, deny = "allow", "ask_user", "deny"
	shellTool        = "run_shell_command"
)

// rule has Gemini's own members, with its level added to its priority.
type rule = map[string]any

// Survey reads Gemini's settings and policies, and returns the files of reins' policy for it.
func Survey(place agent.Place, sandboxed bool, out *agent.Output) (agent.Findings, *api.Failure) {
	refuse := func(why string) (agent.Findings, *api.Failure) {
		return agent.Findings{}, &api.Failure{Code: agent.CodeGateNotInForce, Message: "reins cannot make Gemini CLI ask: " + why + "."}
	}
	m := machineOf(place)
	s, trusted, err := m.settings()
	if err != nil {
		return refuse(err.Error())
	}
	switch managed := policyFiles(filepath.Join(m.system, "policies")); {
	case len(managed) > 0:
		return refuse("it takes no other administrator's policy beside " + managed[0])
	case m.contained(s):
		return refuse("its sandbox is a container, which does not have reins' policy. Set GEMINI_SANDBOX=false on the host")
	case s.Tools.DisableLLMCorrection != nil && !*s.Tools.DisableLLMCorrection:
		return refuse("it does not ask about an edit that fails, and its model may then mend and make it. Take tools.disableLLMCorrection out of its settings")
	case strings.Contains(place.Dir, ","):
		return refuse("it cannot be given a path with a comma, as reins' home has")
	}
	sources, err := m.sources(s)
	if err != nil {
		return refuse(err.Error())
	}
	var found agent.Findings
	if found.Files, err = render(append(sources, s.rules(), ours())); err != nil {
		return refuse(err.Error())
	}
	// It starts no MCP server in a folder that it does not trust, and so would have no way out of a sandbox.
	found.Trusted = !trusted && sandboxed && m.hasNothingToRun() &&
		m.getenv("GEMINI_RESTRICTED_MODE") != "true" && m.getenv("GEMINI_CLI_TRUST_WORKSPACE") != "false"
	if !trusted && !found.Trusted { // and so it starts no MCP server
		if left := m.leftOut(s); left != nil {
			out.Notice(api.LevelWarning, agent.NoticeFolderUntrusted, place.Cwd+" is not trusted, so these were left out: "+strings.Join(left, ", ")+
				". To load them, run `reins trust` in that folder on the host, then stop and resume the session.")
		}
		return found, nil
	}
	for _, name := range slices.Sorted(maps.Keys(s.trustedBy)) {
		found.Unasked = append(found.Unasked, agent.Unasked{
			Tool: "mcp__" + name + "__*", Why: fmt.Sprintf(`%s has "trust": true for the MCP server %s.`, s.trustedBy[name], text.Line(name, 100)),
		})
	}
	return found, nil
}

// leftOut lists what Gemini would load if it trusted the folder.
func (m machine) leftOut(s settings) (left []string) {
	for _, name := range []string{"GEMINI.md", ".gemini"} {
		path := filepath.Join(m.Cwd, name)
		if _, err := os.Lstat(path); err == nil && path != m.home && !sandbox.IsPlaceholder(path) {
			left = append(left, name)
		}
	}
	if s.hasServers || m.Mesh != nil {
		left = append(left, "every MCP server")
	}
	return left
}

// ours are the rules above and below all of the user's.
func ours() []rule {
	reads := strings.Fields("glob grep_search list_directory read_file read_many_files google_web_search read_mcp_resource list_mcp_resources")
	return []rule{
		// A subagent's requests never reach the client.
		{"toolName": "invoke_agent", "decision": deny, "priority": int64(levelReins)},
		{"toolName": "exit_plan_mode", "decision": deny, "priority": int64(1), "modes": []string{"default", "autoEdit", "yolo"}},
		{"toolName": "*", "decision": ask, "priority": int64(0), "modes": []string{"default", "autoEdit", "yolo"}},
		// In plan mode it denies the rest itself, but for writing its plan.
		{"toolName": reads, "decision": ask, "priority": int64(0), "modes": []string{"plan"}},
	}
}

var narrowed = lazy.MustCompile(`^([\w-]+)\((.*)\)$`)

// rules returns those that Gemini makes of its settings.
func (s settings) rules() (rules []rule) {
	add := func(tool, decision string, priority int64) rule {
		if tool == "ShellTool" {
			tool = shellTool
		}
		rules = append(rules, rule{"toolName": cmp.Or(tool, "none"), "decision": decision, "priority": levelUser + priority})
		return rules[len(rules)-1]
	}
	// allows reports whether it allows only some commands.
	allows := func(tools []string, priority int64) (some bool) {
		for _, tool := range tools {
			if m := narrowed.FindStringSubmatch(tool); m == nil {
				add(tool, allow, priority)
			} else if r := add(m[1], allow, priority); r["toolName"] == shellTool && m[2] != "" {
				r["commandPrefix"], some = m[2], true
			}
		}
		return some
	}
	for _, tool := range s.Tools.Exclude {
		add(tool, deny, 400)
	}
	for _, tool := range s.Tools.ConfirmationRequired {
		add(tool, ask, 350)
	}
	if allows(s.Tools.Allowed, 300) {
		add(shellTool, deny, 290)
	}
	if first := len(rules); s.Tools.Core != nil {
		allows(s.Tools.Core, 250)
		add("*", deny, 240)
		for _, r := range rules[first:] {
			r["modes"] = []string{"default", "autoEdit", "yolo"}
		}
	}
	return rules
}

// sources returns the rules of each policy file that Gemini loads.
func (m machine) sources(s settings) (sources [][]rule, err error) {
	user := s.PolicyPaths
	if len(user) == 0 {
		user = []string{filepath.Join(m.home, "policies")}
	}
	var extensions []string
	installed, _ := os.ReadDir(filepath.Join(m.home, "extensions")) // there may be none
	for _, entry := range installed {
		extensions = append(extensions, filepath.Join(m.home, "extensions", entry.Name(), "policies"))
	}
	for _, source := range []struct {
		level int64
		paths []string
	}{{levelAdmin, s.AdminPolicyPaths}, {levelUser, user}, {levelExtension, extensions}} {
		for _, path := range source.paths {
			if rest, ok := strings.CutPrefix(path, "~/"); ok {
				path = filepath.Join(filepath.Dir(m.home), rest)
			} else if !filepath.IsAbs(path) {
				path = filepath.Join(m.Cwd, path)
			}
			for _, file := range policyFiles(path) {
				rules, err := readRules(file, source.level)
				if err != nil {
					return nil, fmt.Errorf("%s: %w", file, err)
				}
				sources = append(sources, rules)
			}
		}
	}
	return sources, nil
}

func policyFiles(path string) (files []string) {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && strings.HasSuffix(path, ".toml") {
		return []string{path}
	}
	entries, _ := os.ReadDir(path) // Gemini too passes over what it cannot list
	for _, entry := range entries {
		if entry.Type().IsRegular() && strings.HasSuffix(entry.Name(), ".toml") {
			files = append(files, filepath.Join(path, entry.Name()))
		}
	}
	return files
}

func readRules(file string, level int64) (rules []rule, err error) {
	var policy struct{ Rule []rule }
	data, err := os.ReadFile(file)
	if err == nil {
		err = toml.Unmarshal(data, &policy)
	}
	for _, r := range policy.Rule {
		priority, ok := r["priority"].(int64)
		if !ok || priority < 0 || priority > maxPriority {
			return nil, errors.New("a rule needs a priority from 0 to 999")
		}
		r["priority"] = level + priority
		if level != levelExtension || r["decision"] != allow { // which it ignores
			rules = append(rules, r)
		}
	}
	return rules, err
}

// render gives each source a file, so that one that Gemini rejects takes no other with it.
func render(sources [][]rule) (map[string][]byte, error) {
	var ranks []int64
	for _, r := range slices.Concat(sources...) {
		priority, _ := r["priority"].(int64)
		ranks = append(ranks, priority)
	}
	slices.Sort(ranks)
	if len(slices.Compact(slices.Clone(ranks))) > 900 { // it takes 950 for a rule that the user has saved
		return nil, errors.New("its policies have more than 900 priorities")
	}
	ranks = slices.Compact(ranks)
	files := map[string][]byte{}
	for i, rules := range sources {
		for _, r := range rules {
			priority, _ := r["priority"].(int64)
			r["priority"] = slices.Index(ranks, priority)
			if r["decision"] == allow {
				r["decision"] = ask
			}
			// Under a rule with no pattern, it runs the commands that it takes for safe, such as cat.
			if r["decision"] == ask && r["argsPattern"] == nil && r["commandPrefix"] == nil && r["commandRegex"] == nil {
				r["argsPattern"] = "."
			}
		}
		data, err := toml.Marshal(map[string]any{"rule": rules})
		if err != nil {
			return nil, err
		}
		files[fmt.Sprintf("gemini-%04d.toml", i)] = data
	}
	return files, nil
}
