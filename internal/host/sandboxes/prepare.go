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
	"github.com/reins/reins/internal/workspace"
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
	if err := errors.Join(b.layOutReins(bwrap), b.layOutAgent(), b.layOutWorkspace(ctx)); err != nil {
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
	// Without these lines, npm would pass over the person's mirror.
	npmrc := filepath.Join(b.Machine.UserHome, ".npmrc")
	if registries := sandbox.NPMRegistries(npmrc); registries != nil && !slices.Contains(slices.Concat(b.hidden.Lifted, b.host.Config.Host.SandboxRead), npmrc) {
		err = errors.Join(err, os.WriteFile(dir.Path("npmrc"), registries, 0o600))
		l.Reset(npmrc)
		l.Replace(npmrc, dir.Path("npmrc"))
	}
	caches := b.repositoryFolder(cachesFolder)
	now := time.Now()
	return errors.Join(err, l.KeepCaches(b.Machine.UserHome, filepath.Join(caches, "home")), os.Chtimes(caches, now, now))
}

// repositoryFolder returns the folder that all sandboxes of the session's repository have, in one of reins'.
func (b *builder) repositoryFolder(in string) string {
	repo := b.Machine.RepoOf(b.Placed.Workspace)
	sum := sha256.Sum256([]byte(repo))
	return b.host.Home.Path(in, fmt.Sprintf("%s-%x", text.Head(filepath.Base(repo), 40), sum[:8]))
}

// layOutWorkspace makes the session's folders writable, less what is to stay as it is.
func (b *builder) layOutWorkspace(ctx context.Context) error {
	top := b.Placed.Workspace
	placeholders := sandbox.PlaceholdersIn(slices.Concat(slices.Collect(workspace.Upward(b.Placed.Cwd, top)), b.Placed.AddDirs))
	if err := b.box.hold(placeholders); err != nil {
		return err
	}
	var surveys []sandbox.Survey
	for _, folder := range b.writable() {
		b.layout.Write(folder)
		surveys = append(surveys, b.survey(folder))
	}
	if repo := b.Machine.RepoOf(top); repo != top {
		b.layout.Show(repo)
		if b.hidden.Floats { // a new worktree lacks the ignored files, which the checkout has
			b.survey(repo)
		}
	}
	hasGit := workspace.Locate(top).Worktree == top
	if hasGit {
		masked := slices.Concat(placeholders, b.layout.Covered(top))
		if err := b.layOutGit(ctx, masked, &surveys[0]); err != nil {
			return err
		}
	}
	for i := range surveys {
		if err := b.layOutRepositories(ctx, &surveys[i], hasGit && i == 0); err != nil {
			return err
		}
		b.protect(&surveys[i])
	}
	return b.box.dir.Write(surveysFile, surveys)
}

// survey also hides what the policy denies reading in a folder.
func (b *builder) survey(folder string) sandbox.Survey {
	var covers func(string) bool
	if b.hidden.Floats {
		covers = b.hidden.Covers
	}
	survey, hidden := sandbox.TakeSurvey(folder, covers)
	for _, path := range hidden {
		b.layout.Hide(path)
	}
	return survey
}

func (b *builder) protect(survey *sandbox.Survey) {
	for _, entry := range survey.Known {
		if target := b.Machine.Resolve(entry.Path); entry.Link != "" && workspace.Within(survey.Top, target) {
			survey.Expect(target)
		}
		b.layout.Protect(entry.Path)
	}
}

func (b *builder) layOutGit(ctx context.Context, masked []string, survey *sandbox.Survey) error {
	git, err := workspace.SeedPrivateGit(ctx, b.Placed.Workspace, b.box.dir.Path(gitFolder), b.Placed.Session, masked)
	if err == nil {
		err = b.box.checkUnexposed(git)
	}
	if err != nil {
		return err
	}
	mountGit(b.layout, git, git.ReadOnly)
	for _, path := range git.Protect { // an editor outside may run git at any moment, so a sweep would be too late
		survey.Expect(path)
		b.layout.Pin(path)
	}
	// A repository on the way to its folder would be the workspace when the session is resumed, and the rest no longer be hidden.
	for dir := range workspace.Upward(b.Machine.Resolve(b.Placed.Cwd), git.Top) {
		if dir != git.Top {
			survey.Expect(filepath.Join(dir, ".git"))
		}
	}
	survey.Expect(filepath.Join(git.Top, ".lfsconfig")) // it says where Git LFS connects
	return nil
}

// layOutRepositories protects the hooks and the like that a folder's other repositories keep in their work trees.
func (b *builder) layOutRepositories(ctx context.Context, survey *sandbox.Survey, hasPrivateGit bool) error {
	if !hasPrivateGit {
		survey.KeepFromGit()
	}
	for _, entry := range survey.Known {
		top := filepath.Dir(entry.Path)
		// The private git folder has seen to its own work tree, and to the submodules and worktrees in it, whose .git is a file.
		if filepath.Base(entry.Path) != ".git" || hasPrivateGit && (top == survey.Top || !sandbox.IsGitFolder(entry.Path)) {
			continue
		}
		paths, err := workspace.ProtectedIn(ctx, top)
		if err != nil {
			return fmt.Errorf("look for the hooks of %s: %w", top, err)
		}
		for _, path := range paths {
			survey.Expect(path)
			b.layout.Pin(path)
		}
	}
	return nil
}

func mountGit(l *sandbox.Layout, git *workspace.PrivateGit, readOnly []workspace.Bind) {
	l.ReplaceWritable(git.Common, git.Folder)
	for _, bind := range readOnly {
		l.Replace(bind.To, bind.From)
	}
}
