package sandboxes

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/sandbox"
)

// InterfaceDir stands for a run's folder in all that concerns the sandbox of its terminal interface.
func InterfaceDir(runDir string) string { return filepath.Join(runDir, "interface") }

// InterfaceDoor returns the folder that is [sandbox.InnerHome] there, the one place where that sandbox can reach a socket.
func InterfaceDoor(runDir string) string { return dirIn(InterfaceDir(runDir)).Path(sandbox.DoorFolder) }

// PrepareInterface makes a second sandbox, for an agent's terminal interface. That runs programs on what the agent has written,
// and speaks for the person, so it is kept from the machine and from the agent alike. It has no network, and writes nothing that lasts.
func (s *Sandboxes) PrepareInterface(r Request) *api.Failure {
	r.Needs = agent.Needs{Readable: r.Needs.Readable, Files: r.Needs.Files}
	b := builder{Request: r, host: s, box: s.Of(InterfaceDir(r.RunDir))}
	if err := b.buildInterface(); err != nil {
		return s.unavailable(err)
	}
	return nil
}

func (b *builder) buildInterface() error {
	dir := b.box.dir
	bwrap, missing := sandbox.Bubblewrap()
	exe, err := b.host.Executable()
	if err := errors.Join(missing, err, os.MkdirAll(dir.Path(sandbox.DoorFolder), 0o700)); err != nil {
		return err
	}
	b.layout = b.host.layOutWorkTree(b.Placed.Workspace, b.Placed.Confinement)
	b.layout.Replace(sandbox.InnerReins, exe)
	b.layout.Replace(sandbox.InnerPlan, dir.Path(sandbox.PlanFile))
	b.layout.Replace(sandbox.InnerHome, dir.Path(sandbox.DoorFolder))
	if err := b.layOutAgent(); err != nil {
		return err
	}
	mounts, err := b.layout.Mounts(string(dir))
	if err != nil {
		return err
	}
	plan := sandbox.Plan{
		Bubblewrap: bwrap, Args: mounts.Args, Walls: mounts.Walls, Cwd: b.Placed.Cwd, Home: string(b.host.Home), Closed: b.host.hubAddresses(),
	}
	_, err = b.fillScratch(mounts)
	return errors.Join(err, dir.Write(sandbox.PlanFile, plan))
}

// FailureIn is [Box.Failure] for the run with this folder.
func FailureIn(runDir string) *api.Failure { return Box{dir: dirIn(runDir)}.Failure() }

// waitingFile says which of a sandbox's cards wait. No dialog of the agent's shows those.
const waitingFile = "waiting.json"

// SetWaiting leaves that for the command in the person's terminal.
func (b Box) SetWaiting(what string) error { return b.dir.Write(waitingFile, what) }

// WaitingIn returns it for the run with this folder, or "".
func WaitingIn(runDir string) (what string) {
	_ = dirIn(runDir).Read(waitingFile, &what) // then none has waited yet
	return what
}

// marksFolder has a file for each conversation that a sandbox has had, which names its repository.
// A terminal starts without the hub, so the host must know by itself that such a conversation stays in one.
const marksFolder = "sandbox/marks"

func (s *Sandboxes) markOf(conversation string) string {
	return s.Home.Path(marksFolder, fmt.Sprintf("%x", sha256.Sum256([]byte(conversation))))
}

// Mark records that a sandbox in a repository has a conversation. The first word stands.
func (s *Sandboxes) Mark(conversation, repo string) error {
	if _, err := os.Lstat(s.markOf(conversation)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return errors.Join(os.MkdirAll(s.Home.Path(marksFolder), 0o700), os.WriteFile(s.markOf(conversation), []byte(repo), 0o600))
}

// Marked returns that repository, if a sandbox has had the conversation.
func (s *Sandboxes) Marked(conversation string) (repo string, marked bool) {
	data, err := os.ReadFile(s.markOf(conversation))
	return string(data), err == nil
}
