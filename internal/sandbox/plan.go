package sandbox

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/reins/reins/api"
)

// Dir is the folder of one sandbox, outside it. A host and a warden share these files.
// Wardens outlive upgrades of the host, so the files' JSON only ever gains members.
type Dir string

// The files of a [Dir].
const (
	PlanFile    = "plan.json"    // the [Plan], by the host
	NetworkFile = "network.json" // the [Network], by the host
	AgentFile   = "agent.json"   // the agent's process, by the warden
	FailureFile = "failure.json" // why the warden has refused or ended the agent, if it has
	DoorFolder  = "door"         // is [InnerHome] inside
)

// Plan is all that a warden needs besides the agent's command and environment. It has no secrets.
type Plan struct {
	Bubblewrap string   `json:"bubblewrap"`
	Args       []string `json:"args"`
	Walls      Walls    `json:"walls"`
	Cwd        string   `json:"cwd"`

	Home   string   `json:"home"`             // of reins, where the host listens
	Open   []string `json:"open,omitempty"`   // the host:port of the agent's model and login, as patterns
	Closed []string `json:"closed,omitempty"` // the hub's
	Logins []Login  `json:"logins,omitempty"`
	Hooks  bool     `json:"hooks,omitempty"` // the host follows the agent by those, so the door passes their events
}

// Login is a JSON file with an agent's login, of which the sandbox has a copy. The warden keeps the two the same.
type Login struct {
	Path    string   `json:"path"`
	Members []string `json:"members,omitempty"` // the only ones that are copied, if any are named
	Folder  string   `json:"folder"`            // behind the scratch folder that has the copy
	Name    string   `json:"name"`              // of the copy in that
}

// Network is what a warden goes by while its host is down.
type Network struct {
	Rules   []api.Rule `json:"rules,omitempty"`
	Allowed []string   `json:"allowed,omitempty"` // by a person, for this run
}

// Path joins names to the folder.
func (d Dir) Path(names ...string) string {
	return filepath.Join(append([]string{string(d)}, names...)...)
}

// Read decodes one of its files.
func (d Dir) Read(name string, v any) error {
	data, err := os.ReadFile(d.Path(name))
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, v); err != nil {
		return fmt.Errorf("%s: %w", d.Path(name), err)
	}
	return nil
}

// Write replaces one of its files at once. It does not sync, as no sandbox outlasts a loss of power.
func (d Dir) Write(name string, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	next := d.Path(name + ".next")
	if err := os.WriteFile(next, data, 0o600); err != nil {
		return err
	}
	return os.Rename(next, d.Path(name))
}
