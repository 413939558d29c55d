// Package settings holds those of a host's settings that a hub may change, which protocol 9 defines.
// A variable beats what a hub has set, which beats config.toml.
package settings

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/host/hostdb"
	"github.com/reins/reins/internal/host/rules"
	p9 "github.com/reins/reins/internal/link/protocol9"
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

// storedAs is the name in the database of what a hub has set.
const storedAs = "configured"

// Defaults are what holds where neither a variable nor a hub says otherwise.
type Defaults struct {
	home.Protocol9
	Roots []string // the owner's, to which the two roots of protocol 9 are added
}

// Settings is safe for concurrent use.
type Settings struct {
	db       *hostdb.DB
	powers   rules.Powers
	defaults Defaults

	mu      sync.Mutex
	set     map[string]string // by a hub
	atStart home.Protocol9    // its URLs hold until the next start
}

// Load returns the settings with what a hub has set before.
func Load(db *hostdb.DB, powers rules.Powers, defaults Defaults) (*Settings, error) {
	s := &Settings{db: db, powers: powers, defaults: defaults, set: map[string]string{}}
	if err := db.Load(storedAs, &s.set); err != nil {
		return nil, fmt.Errorf("load the settings that the hub made: %w", err)
	}
	// What the owner no longer allows no longer holds.
	maps.DeleteFunc(s.set, func(key, _ string) bool { return keyPowers[key] != "" && powers.Need(keyPowers[key], "") != nil })
	// A scheme whose roots have gone must not keep the host from starting, as only a host that runs can be told to drop it.
	if checkScheme(s.layered(s.set)) != nil {
		delete(s.set, keyBranchScheme)
	}
	s.atStart = s.layered(s.set)
	if err := check(s.atStart); err != nil {
		return nil, fmt.Errorf("the settings of protocol 9: %w", err)
	}
	return s, nil
}

func (s *Settings) layered(set map[string]string) home.Protocol9 {
	p := s.defaults.Protocol9
	for key, member := range map[string]*string{
		keyWorkspaceRoot: &p.WorkspaceRoot, keyRepositoryRoot: &p.RepositoryRoot, keyBranchScheme: &p.BranchScheme, keyAgentHome: &p.AgentHome,
		keyControllerURL: &p.ControllerURL, keyDecisionURL: &p.DecisionURL, "PERISCOPE_WORKSPACE_KEY": &p.WorkspaceKey,
	} {
		*member = cmp.Or(os.Getenv(key), set[key], *member)
	}
	return p
}

// Current returns those in force.
func (s *Settings) Current() home.Protocol9 {
	p, _ := s.currentAndPending()
	return p
}

func (s *Settings) currentAndPending() (p home.Protocol9, pending []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p = s.layered(s.set)
	if p.ControllerURL != s.atStart.ControllerURL {
		pending = append(pending, keyControllerURL)
	}
	if p.DecisionURL != s.atStart.DecisionURL {
		pending = append(pending, keyDecisionURL)
	}
	p.ControllerURL, p.DecisionURL = s.atStart.ControllerURL, s.atStart.DecisionURL
	return p, pending
}

// Roots returns the folders that sessions may run under.
func (s *Settings) Roots() []string {
	p, roots := s.Current(), slices.Clone(s.defaults.Roots)
	for _, root := range []string{p.RepositoryRoot, p.WorkspaceRoot} {
		if root != "" && !slices.Contains(roots, root) {
			roots = append(roots, root)
		}
	}
	return roots
}

// Wire returns those in force as the link has them, and the keys whose new values wait for a restart.
func (s *Settings) Wire() (wire.Config, []string) {
	p, pending := s.currentAndPending()
	return wire.Config{
		RepositoryRoot: p9.Null(p.RepositoryRoot), WorkspaceRoot: p9.Null(p.WorkspaceRoot), BranchScheme: p9.Null(p.BranchScheme),
		AgentHome: &p.AgentHome, TranscriptsRoot: new(filepath.Join(p.AgentHome, "projects")),
		ControllerURL: p9.Null(p.ControllerURL), DecisionURL: p9.Null(p.DecisionURL),
	}, pending
}

// Capabilities returns what a hello says of the workspaces that they provide.
func (s *Settings) Capabilities() []string {
	switch p := s.Current(); {
	case p.WorkspaceRoot == "":
		return []string{"workspace:none"}
	case p.RepositoryRoot == "":
		return []string{"workspace:plain"}
	case p.BranchScheme == "":
		return []string{"workspace:git-worktree"}
	}
	return []string{"workspace:git-worktree", "workspace:branch-scheme"}
}
