package sandboxes

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/host/folders"
	"github.com/reins/reins/internal/sandbox"
)

// Request is for one sandbox, whose folders have passed [Sandboxes.Check].
type Request struct {
	RunDir  string
	Placed  gate.Call // says whose session it is, and where
	Machine gate.Gate // in force, as the agent sees it

	Program agent.Program
	Command []string // that starts the agent, with its path first
	Env     []string // that it will have
	Needs   agent.Needs
	Files   map[string][]byte // by name, for [sandbox.InnerFiles]
	Hooks   bool              // as in [sandbox.Plan]
}

// Warden returns the command that runs the one which follows it in a run's sandbox.
func (s *Sandboxes) Warden(runDir string) ([]string, error) {
	exe, err := s.Executable()
	return []string{exe, sandbox.Command, string(s.Of(runDir).dir)}, err
}

// Prepare makes a sandbox ready for its warden. It starts afresh, so no agent may have worked in it.
func (s *Sandboxes) Prepare(ctx context.Context, r Request) *api.Failure {
	ctx, cancel := context.WithTimeout(ctx, folders.GitTime)
	defer cancel()
	b := builder{Request: r, host: s, box: s.Of(r.RunDir), hidden: r.Machine.Hidden(r.Placed)}
	if err := b.build(ctx); err != nil {
		return s.unavailable(err)
	}
	return nil
}

// builder makes one sandbox.
type builder struct {
	Request
	host   *Sandboxes
	box    Box
	hidden gate.Hidden
	layout *sandbox.Layout
}

// writable returns the folders that the session works in, its workspace first.
func (b *builder) writable() []string {
	return append([]string{b.Placed.Workspace}, b.Placed.AddDirs...)
}

func (b *builder) build(ctx context.Context) error {
	if b.hidden.Doubt != "" {
		return errors.New("not all that the policy denies reading could be found: " + b.hidden.Doubt)
	}
	dir := b.box.dir
	if err := errors.Join(sandbox.RemoveAll(string(dir)), os.MkdirAll(dir.Path(sandbox.DoorFolder), 0o700)); err != nil {
		return err
	}
	b.layout = b.host.layOutMachine(b.Machine, b.hidden, agent.Getenv(b.Env, "PATH"), b.writable())
	bwrap, err := sandbox.Bubblewrap()
	if err != nil {
		return err
	}
	if err := errors.Join(b.layOutReins(bwrap), b.layOutTools(), b.layOutAgent(), b.layOutWorkspace(ctx)); err != nil {
		return err
	}
	mounts, err := b.layout.Mounts(string(dir))
	if err != nil {
		return err
	}
	plan := sandbox.Plan{
		Bubblewrap: bwrap, Args: mounts.Args, Walls: mounts.Walls, Cwd: b.Placed.Cwd, Home: string(b.host.Home),
		Open:   append(hostPorts(b.Needs.URLs), b.host.Config.Agents[b.Program.Name].SandboxDomains...),
		Closed: b.host.hubAddresses(), Hooks: b.Hooks,
	}
	if plan.Logins, err = b.fillScratch(mounts); err != nil {
		return err
	}
	return errors.Join(dir.Write(sandbox.PlanFile, plan), b.box.SetNetwork(sandbox.Network{Rules: b.Machine.NetworkRules(b.Placed)}))
}

// layOutReins adds what reins itself puts in, and what the host's owner has asked for.
func (b *builder) layOutReins(bwrap string) error {
	l, dir := b.layout, b.box.dir
	exe, err := b.host.Executable()
	l.Replace(sandbox.InnerReins, exe)
	l.Replace(sandbox.InnerPlan, dir.Path(sandbox.PlanFile))
	l.Replace(sandbox.InnerHome, dir.Path(sandbox.DoorFolder))
	l.Scratch(sandbox.InnerFiles)
	for name, content := range b.Files {
		err = errors.Join(err, os.WriteFile(dir.Path("file-"+name), content, 0o600))
		l.Replace(filepath.Join(sandbox.InnerFiles, name), dir.Path("file-"+name))
	}
	// The host runs these outside, wherever they lie.
	self, _ := os.Executable() // the pinned copy is hidden
	for _, program := range []string{bwrap, self, b.Command[0]} {
		l.Protect(program)
		l.Pin(program)
	}
	// Agents keep a skill or a hook one folder down. There, reins has its links to repositories.
	for _, folder := range b.host.secrets(b.Machine) {
		if b.Machine.Resolve(folder) != b.Machine.Resolve(string(b.host.Home)) {
			l.ProtectTargets(folder, 2)
		}
	}
	l.ProtectTargets(string(b.host.Home), 1)
	for _, path := range b.host.Config.Host.SandboxWrite {
		l.Reset(path)
		l.Write(path)
	}
	return err
}

// layOutTools lets builds and package managers work with no set-up.
func (b *builder) layOutTools() (err error) {
	// Without these lines, npm would pass over the person's mirror.
	npmrc, copied := filepath.Join(b.Machine.UserHome, ".npmrc"), b.box.dir.Path("npmrc")
	shownWhole := slices.Contains(slices.Concat(b.hidden.Lifted, b.host.Config.Host.SandboxRead), npmrc)
	if registries := sandbox.NPMRegistries(npmrc); registries != nil && !shownWhole {
		err = os.WriteFile(copied, registries, 0o600)
		b.layout.Reset(npmrc)
		b.layout.Replace(npmrc, copied)
	}
	caches, now := b.repositoryFolder(cachesFolder), time.Now()
	return errors.Join(err, b.layout.KeepCaches(b.Machine.UserHome, filepath.Join(caches, "home")), os.Chtimes(caches, now, now))
}

// repositoryFolder returns the folder that all sandboxes of the session's repository have, in one of reins'.
func (b *builder) repositoryFolder(in string) string {
	repo := b.Machine.RepoOf(b.Placed.Workspace)
	sum := sha256.Sum256([]byte(repo))
	return b.host.Home.Path(in, fmt.Sprintf("%s-%x", text.Head(filepath.Base(repo), 40), sum[:8]))
}
