package settings

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/home"
	p9 "github.com/reins/reins/internal/link/protocol9"
	"github.com/reins/reins/internal/workspace"
	wire "github.com/reins/reins/wire/link"
)

// Configure answers host_configure. A root can change only while liveRuns counts none.
func (s *Settings) Configure(request *wire.HostConfigure, liveRuns func() int) wire.Payload {
	result := &wire.HostConfigureResult{Refusal: s.change(request.Entries, liveRuns)}
	result.Configuration, result.PendingRestart = s.Wire()
	for _, key := range slices.Sorted(maps.Keys(keyPowers)) {
		if os.Getenv(key) != "" {
			result.OverriddenByEnvironment = append(result.OverriddenByEnvironment, key)
		}
	}
	return result
}

// change takes all the entries or none.
func (s *Settings) change(entries []wire.ConfigEntry, liveRuns func() int) *wire.Refusal {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := maps.Clone(s.set)
	for _, entry := range entries {
		power, known := keyPowers[entry.Key]
		if !known {
			return p9.Refusal("config-key-unknown", "There is no key %q, only %s.", entry.Key, strings.Join(slices.Sorted(maps.Keys(keyPowers)), ", "))
		}
		if failure := s.powers.Need(power, "a hub to change "+entry.Key); power != "" && failure != nil {
			return p9.Refusal("config-write-failed", "%s", failure.Message)
		}
		next[entry.Key] = p9.Value(entry.Value)
		if entry.Value == nil {
			delete(next, entry.Key)
		}
	}
	// The values are checked alone too, as a variable may hide one today.
	alone := home.Protocol9{
		RepositoryRoot: next[keyRepositoryRoot], WorkspaceRoot: next[keyWorkspaceRoot], AgentHome: next[keyAgentHome],
		ControllerURL: next[keyControllerURL], DecisionURL: next[keyDecisionURL],
	}
	before, after := s.layered(s.set), s.layered(next)
	if err := cmp.Or(check(alone), check(after)); err != nil {
		return p9.Refusal("config-value-invalid", "%v.", err)
	}
	if n := liveRuns(); n > 0 && (before.RepositoryRoot != after.RepositoryRoot || before.WorkspaceRoot != after.WorkspaceRoot) {
		return p9.Refusal("config-host-busy", "A root cannot change while sessions are live, and there are %d.", n)
	}
	if err := s.db.Save(storedAs, next, true); err != nil {
		return p9.Refusal("config-write-failed", "%v", err)
	}
	s.set = next
	return nil
}

func check(p home.Protocol9) error {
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
	return checkScheme(p)
}

func checkScheme(p home.Protocol9) error {
	switch {
	case p.BranchScheme == "":
		return nil
	case p.RepositoryRoot == "" || p.WorkspaceRoot == "":
		return errors.New("a branch scheme needs both a repository root and a workspace root")
	case len(p.BranchScheme) > 1000:
		return errors.New("the branch scheme is over 1000 bytes")
	}
	return workspace.CheckScheme(p.BranchScheme, p.RepositoryRoot)
}
