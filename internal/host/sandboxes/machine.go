package sandboxes

import (
	"os"
	"slices"

	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/sandbox"
	"github.com/reins/reins/internal/workspace"
)

// secrets returns what a sandbox hides besides what the gate closes: the hub's files, and every agent's own folders.
func (s *Sandboxes) secrets(machine gate.Gate) []string {
	paths := slices.Concat(s.Config.HubSecrets(machine.UserHome), machine.OtherClaudeHomes, machine.OtherCodexHomes)
	usual := gate.Gate{UserHome: machine.UserHome}
	for _, p := range s.Programs {
		if p.OwnFolders != nil {
			paths = slices.Concat(paths, p.OwnFolders(machine, os.Environ()), p.OwnFolders(usual, nil))
		}
		paths = append(paths, s.Config.Agents[p.Name].SandboxWrite...)
	}
	return paths
}

// layOutMachine returns what every sandbox has of the machine. path is the PATH inside, and writable will be.
func (s *Sandboxes) layOutMachine(machine gate.Gate, hidden gate.Hidden, path string, writable []string) *sandbox.Layout {
	l := new(sandbox.Layout)
	for _, shared := range sandbox.SharedFolders {
		l.Scratch(shared)
	}
	// reins' own git keeps copies of settings there.
	if temp := machine.Resolve(machine.TempDir); !workspace.Within(temp, machine.Resolve(machine.UserHome)) {
		l.Scratch(temp)
	}
	l.Show(machine.UserHome)
	l.ShowPath(path, func(dir string) bool {
		return slices.ContainsFunc(writable, func(folder string) bool { return workspace.Within(folder, dir) })
	})
	l.HideSockets()
	for _, secret := range s.secrets(machine) {
		l.Hide(secret)
	}
	for _, closed := range hidden.Paths {
		// A link in reins' home leads to each repository, and an agent can make one in a folder that it may write.
		if real := machine.Resolve(closed); real == machine.Resolve(machine.ReinsHome) || !workspace.Within(machine.Resolve(machine.UserHome), real) {
			l.Hide(closed)
		} else {
			l.HideWithTargets(closed)
		}
	}
	for _, path := range slices.Concat(hidden.Lifted, s.Config.Host.SandboxRead) {
		if !workspace.Within(machine.Resolve(machine.ReinsHome), machine.Resolve(path)) {
			l.Reset(path)
			l.Reveal(path)
		}
	}
	return l
}
