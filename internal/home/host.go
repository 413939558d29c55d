package home

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reins/reins/internal/base/lazy"
)

// Power is something that amounts to running code or reading secrets. A hub has it only if host.allow names it.
type Power string

// The powers.
const (
	AllowBypass      Power = "bypass"
	AllowMCPCommands Power = "mcp_commands"
	AllowPlugins     Power = "plugins"
	AllowEnv         Power = "env"
	AllowRoots       Power = "roots"
	AllowURLs        Power = "urls"
	AllowKeys        Power = "keys"
	AllowOutside     Power = "outside"    // a command outside the sandbox, where every session has one
	AllowUnconfined  Power = "unconfined" // people who are no admins may steer agents that have no sandbox
)

var powers = []string{
	string(AllowBypass), string(AllowMCPCommands), string(AllowPlugins), string(AllowEnv), string(AllowRoots), string(AllowURLs),
	string(AllowKeys), string(AllowOutside), string(AllowUnconfined),
}

// EnvAllowList is the value of host.env with which agents inherit only listed variables.
const EnvAllowList = "allowlist"

// DefaultParkAfter is how long an agent may be idle before it is parked.
const DefaultParkAfter = 30 * time.Minute

// Protocol9 is the [protocol9] table: that protocol's settings for one repository.
type Protocol9 struct {
	RepositoryRoot string `toml:"repository_root"`
	WorkspaceRoot  string `toml:"workspace_root"`
	WorkspaceKey   string `toml:"workspace_key"`
	BranchScheme   string `toml:"branch_scheme"`
	AgentHome      string `toml:"agent_home"`
	ControllerURL  string `toml:"controller_url"`
	DecisionURL    string `toml:"decision_url"`
}

// checkHost also expands the paths of [protocol9].
func checkHost(c *Config) (err error) {
	host := place{"host"}
	if c.Host.Labels, err = Labels(c.Host.Labels); err != nil {
		return host.key("labels").errorf("host.labels: %w", err)
	}
	if n := c.Host.MaxSessions; n != nil && *n < 0 {
		return host.key("max_sessions").errorf("host.max_sessions must be 0, for any number, or more, not %d", *n)
	}
	for i, p := range c.Host.Allow {
		if !slices.Contains(powers, string(p)) {
			return host.key("allow").item(i).errorf("host.allow: there is no %q; it takes %s", p, strings.Join(powers, ", "))
		}
	}
	if env := c.Host.Env; env != "" && env != "inherit" && env != EnvAllowList {
		return host.key("env").errorf(`host.env must be "inherit" or %q, not %q`, EnvAllowList, env)
	}
	for _, setting := range []struct {
		key  string
		path *string
	}{{"repository_root", &c.Protocol9.RepositoryRoot}, {"workspace_root", &c.Protocol9.WorkspaceRoot}, {"agent_home", &c.Protocol9.AgentHome}} {
		at, path := place{"protocol9", setting.key}, setting.path
		if *path, err = expandTilde(*path); err != nil {
			return at.errorf("protocol9.%s: %w", setting.key, err)
		} else if *path != "" && !filepath.IsAbs(*path) {
			return at.errorf("protocol9.%s: %q %w", setting.key, *path, errRelative)
		}
	}
	return nil
}

const maxLabels = 32

var label = lazy.MustCompile(`^[\pL\pN][\pL\pN\pM._:=/-]{0,62}$`)

// Labels returns the one spelling of each label in a list, whose items may be lists with commas. Nil stays nil.
func Labels(given []string) ([]string, error) {
	labels := given[:0:0]
	for word := range strings.SplitSeq(strings.ToLower(strings.Join(given, ",")), ",") {
		if word = strings.TrimSpace(word); word == "" || slices.Contains(labels, word) {
			continue
		}
		if !label.MatchString(word) {
			return nil, fmt.Errorf("%q cannot be a label: start with a letter or a digit, and use up to 63 of those and . _ - : = /", word)
		}
		if labels = append(labels, word); len(labels) > maxLabels {
			return nil, fmt.Errorf("a host takes %d labels at most", maxLabels)
		}
	}
	return labels, nil
}

// readPlacement lays the variables for the labels and the cap over the file.
func (c *HostConfig) readPlacement() (err error) {
	if value := os.Getenv("REINS_LABELS"); value != "" {
		if c.Labels, err = Labels([]string{value}); err != nil {
			return fmt.Errorf("REINS_LABELS: %w", err)
		}
	}
	if value := strings.TrimSpace(os.Getenv("REINS_MAX_SESSIONS")); value != "" {
		n, err := strconv.Atoi(value)
		if err != nil || n < 0 {
			return fmt.Errorf("REINS_MAX_SESSIONS must be a whole number, not %q", value)
		}
		c.MaxSessions = &n
	}
	return nil
}
