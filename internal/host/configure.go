package host

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/link/protocol9"
	wire "github.com/reins/reins/wire/link"
)

// The keys of host_configure, which are variables too.
const (
	keyWorkspaceRoot  = "PERISCOPE_WORKSPACE_ROOT"
	keyRepositoryRoot = "PERISCOPE_REPOSITORY_ROOT"
	keyBranchScheme   = "PERISCOPE_BRANCH_SCHEME"
	keyAgentHome      = "PERISCOPE_AGENT_HOME"
	keyControllerURL  = "PERISCOPE_CONTROLLER_URL"
	keyDecisionURL    = "PERISCOPE_DECISION_URL"
)

// keyPowers says what a hub must be allowed in order to set each key.
var keyPowers = map[string]home.Power{
	keyWorkspaceRoot: home.AllowRoots, keyRepositoryRoot: home.AllowRoots, keyAgentHome: home.AllowRoots,
	keyControllerURL: home.AllowURLs, keyDecisionURL: home.AllowURLs, keyBranchScheme: "",
}

// configuration is protocol 9's settings. A variable beats what a hub has set, which beats config.toml.
type configuration struct {
	mu      sync.Mutex
	set     map[string]string // by a hub
	atStart home.Protocol9    // its URLs hold until the next
}

func (h *Host) loadConfiguration() error {
	c := &h.configuration
	c.set = map[string]string{}
	if err := h.loadJSON(&c.set, `SELECT value FROM meta WHERE name = 'configured'`); err != nil && !errors.Is(err, sql.ErrNoRows) {
		return fmt.Errorf("load the settings that the hub made: %w", err)
	}
	// What the owner no longer allows no longer holds.
	maps.DeleteFunc(c.set, func(key, _ string) bool { return keyPowers[key] != "" && h.need(keyPowers[key], "") != nil })
	if p := h.layered(c.set); checkScheme(p.BranchScheme, p.RepositoryRoot, p.WorkspaceRoot) != nil { // its roots have gone, and only a host that runs can be told to drop it
		delete(c.set, keyBranchScheme)
	}
	c.atStart = h.layered(c.set)
	if err := checkProtocol9(c.atStart); err != nil {
		return fmt.Errorf("the settings of protocol 9: %w", err)
	}
	return nil
}

func (h *Host) layered(set map[string]string) home.Protocol9 {
	p := h.Config.Protocol9
	p.ControllerURL, p.DecisionURL = cmp.Or(p.ControllerURL, h.Credential.ControllerURL), cmp.Or(p.DecisionURL, h.Credential.DecisionURL)
	for key, member := range map[string]*string{
		keyWorkspaceRoot: &p.WorkspaceRoot, keyRepositoryRoot: &p.RepositoryRoot, keyBranchScheme: &p.BranchScheme, keyAgentHome: &p.AgentHome,
		keyControllerURL: &p.ControllerURL, keyDecisionURL: &p.DecisionURL, "PERISCOPE_WORKSPACE_KEY": &p.WorkspaceKey,
	} {
		*member = cmp.Or(os.Getenv(key), set[key], *member)
	}
	p.AgentHome = cmp.Or(p.AgentHome, h.claudeFolder())
	return p
}

// settings returns those in force.
func (h *Host) settings() home.Protocol9 {
	p, _ := h.settingsAndPending()
	return p
}

func (h *Host) settingsAndPending() (p home.Protocol9, pending []string) {
	c := &h.configuration
	c.mu.Lock()
	defer c.mu.Unlock()
	if p = h.layered(c.set); p.ControllerURL != c.atStart.ControllerURL {
		pending = append(pending, keyControllerURL)
	}
	if p.DecisionURL != c.atStart.DecisionURL {
		pending = append(pending, keyDecisionURL)
	}
	p.ControllerURL, p.DecisionURL = c.atStart.ControllerURL, c.atStart.DecisionURL
	return p, pending
}

// roots returns the folders that sessions may run under.
func (h *Host) roots() []string {
	p, roots := h.settings(), slices.Clone(h.Roots)
	for _, root := range []string{p.RepositoryRoot, p.WorkspaceRoot} {
		if root != "" && !slices.Contains(roots, root) {
			roots = append(roots, root)
		}
	}
	return roots
}

func (h *Host) wireConfig() (wire.Config, []string) {
	p, pending := h.settingsAndPending()
	return wire.Config{
		RepositoryRoot: protocol9.Null(p.RepositoryRoot), WorkspaceRoot: protocol9.Null(p.WorkspaceRoot), BranchScheme: protocol9.Null(p.BranchScheme),
		AgentHome: &p.AgentHome, TranscriptsRoot: new(filepath.Join(p.AgentHome, "projects")),
		ControllerURL: protocol9.Null(p.ControllerURL), DecisionURL: protocol9.Null(p.DecisionURL),
	}, pending
}

func checkProtocol9(p home.Protocol9) error {
	for _, path := range []string{p.RepositoryRoot, p.WorkspaceRoot, p.AgentHome} {
		if path != "" && (!filepath.IsAbs(path) || strings.ContainsRune(path, 0) || len(path) > 990) {
			return fmt.Errorf("%q is not an absolute path of at most 990 bytes", text.Line(path, 100))
		}
	}
	for _, u := range [][2]string{{p.ControllerURL, "ws"}, {p.DecisionURL, "http"}} {
		parsed, err := url.Parse(u[0])
		if u[0] != "" && (err != nil || parsed.Host == "" || parsed.Scheme != u[1] && parsed.Scheme != u[1]+"s" || len(u[0]) > 1000) {
			return fmt.Errorf("%q is not a URL that starts with %s:// or %[2]ss://", text.Line(u[0], 100), u[1])
		}
	}
	return checkScheme(p.BranchScheme, p.RepositoryRoot, p.WorkspaceRoot)
}

func (h *Host) configure(request *wire.HostConfigure) wire.Payload {
	result := &wire.HostConfigureResult{Refusal: h.change(request.Entries)}
	result.Configuration, result.PendingRestart = h.wireConfig()
	for _, key := range slices.Sorted(maps.Keys(keyPowers)) {
		if os.Getenv(key) != "" {
			result.OverriddenByEnvironment = append(result.OverriddenByEnvironment, key)
		}
	}
	return result
}

// change takes all the entries or none.
func (h *Host) change(entries []wire.ConfigEntry) *wire.Refusal {
	c := &h.configuration
	c.mu.Lock()
	defer c.mu.Unlock()
	next := maps.Clone(c.set)
	for _, entry := range entries {
		power, known := keyPowers[entry.Key]
		if !known {
			return protocol9.Refusal("config-key-unknown", "There is no key %q, only %s.", entry.Key, strings.Join(slices.Sorted(maps.Keys(keyPowers)), ", "))
		}
		if failure := h.need(power, "a hub to change "+entry.Key); power != "" && failure != nil {
			return protocol9.Refusal("config-write-failed", "%s", failure.Message)
		}
		if next[entry.Key] = protocol9.Value(entry.Value); entry.Value == nil {
			delete(next, entry.Key)
		}
	}
	// The values are checked alone too, as a variable may hide one today.
	alone := home.Protocol9{
		RepositoryRoot: next[keyRepositoryRoot], WorkspaceRoot: next[keyWorkspaceRoot], AgentHome: next[keyAgentHome],
		ControllerURL: next[keyControllerURL], DecisionURL: next[keyDecisionURL],
	}
	before, after := h.layered(c.set), h.layered(next)
	if err := cmp.Or(checkProtocol9(alone), checkProtocol9(after)); err != nil {
		return protocol9.Refusal("config-value-invalid", "%v.", err)
	}
	if n := len(h.liveRuns()); n > 0 && (before.RepositoryRoot != after.RepositoryRoot || before.WorkspaceRoot != after.WorkspaceRoot) {
		return protocol9.Refusal("config-host-busy", "A root cannot change while sessions are live, and there are %d.", n)
	}
	if err := storeMeta(h.db, "configured", next, true); err != nil {
		return protocol9.Refusal("config-write-failed", "%v", err)
	}
	c.set = next
	return nil
}
