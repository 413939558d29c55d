package mask

import (
	"os"

	"github.com/reins/reins/internal/agent/claude/ondisk"
	"github.com/reins/reins/internal/base/secret"
	"github.com/reins/reins/internal/gate"
)

// HostVariables returns those that any agent of this host may have.
func HostVariables(machine gate.Gate) []string {
	return append(os.Environ(), ondisk.UserEnv(machine)...)
}

// HostSecrets returns the secrets among those.
func HostSecrets(machine gate.Gate) *secret.Set { return secret.FromEnv(HostVariables(machine)) }

// SettingsVariables returns those that settings files give an agent in a folder.
func SettingsVariables(machine gate.Gate, cwd string) []string {
	return append(ondisk.FolderEnv(cwd), ondisk.UserEnv(machine)...)
}
