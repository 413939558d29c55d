package sandboxes

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/host/folders"
	"github.com/reins/reins/internal/sandbox"
	"github.com/reins/reins/internal/workspace"
)

// The host's own files in a [sandbox.Dir].
const (
	surveysFile       = "surveys.json"
	placeholdersFile  = "placeholders.json"  // while it has any
	conversationsFile = "conversations.json" // the agent's own folders that it can write
	gitFolder         = "git"
)

// The codes of what a [Box] has to say.
const (
	NoticeSwept = "sandbox_swept"
	NoticeGit   = "sandbox_git"
	// CodeCommitsNotTaken fails a turn whose commits have not reached the repository.
	CodeCommitsNotTaken = "commits_not_taken"
)

// Box is the sandbox of one run. If the run has none, its methods do nothing.
type Box struct {
	host *Sandboxes
	dir  sandbox.Dir
}

// Of returns that of the run with this folder.
func (s *Sandboxes) Of(runDir string) Box { return Box{s, dirIn(runDir)} }

func dirIn(runDir string) sandbox.Dir { return sandbox.Dir(filepath.Join(runDir, "sandbox")) }

// CommandsFolder is where in a run's folder each command that the host runs for it has its own. That may have a sandbox, as a run's does.
const CommandsFolder = "commands"

// CommandDirs returns those of a run.
func CommandDirs(runDir string) (dirs []string) {
	entries, _ := os.ReadDir(filepath.Join(runDir, CommandsFolder)) // most runs have none
	for _, entry := range entries {
		dirs = append(dirs, filepath.Join(runDir, CommandsFolder, entry.Name()))
	}
	return dirs
}

// AgentIn returns the process of the agent in a run's sandbox, or the zero value.
func AgentIn(runDir string) (id proc.ID) {
	_ = dirIn(runDir).Read(sandbox.AgentFile, &id) // most runs have no sandbox
	return id
}

// Failure returns why the warden has refused or ended the agent, or nil.
func (b Box) Failure() (failure *api.Failure) {
	_ = b.dir.Read(sandbox.FailureFile, &failure) // most have none
	return failure
}

// SetNetwork leaves the warden what it goes by while the host is down.
func (b Box) SetNetwork(network sandbox.Network) error {
	return b.dir.Write(sandbox.NetworkFile, network)
}

// Remark is something that both the person and the agent should know.
type Remark struct{ Code, Text string }

// Settle makes the agent's work safe and whole outside: it sweeps the workspace, and takes the agent's commits.
// It may be called at any time, and again after a crash.
func (b Box) Settle(ctx context.Context) (remarks []Remark, _ *api.Failure) {
	remarks = b.Sweep()
	b.removeLinks()
	err := b.withGit(ctx, func(ctx context.Context, git *workspace.PrivateGit, inside workspace.Inside) error {
		said, err := git.Take(ctx, inside, sandbox.IsSettings)
		for _, one := range said {
			remarks = append(remarks, Remark{NoticeGit, one})
		}
		return err
	})
	if err != nil {
		return remarks, &api.Failure{Code: CodeCommitsNotTaken, Message: err.Error()}
	}
	return remarks, nil
}

// Stranded returns what names the agent's last commit that could not be taken, or "".
func (b Box) Stranded() string {
	git, err := workspace.OpenPrivateGit(b.dir.Path(gitFolder))
	if err != nil { // most often it has none, and Settle reports any other cause
		return ""
	}
	return git.Stranded()
}

// Refresh shows the agent's git what has changed outside.
func (b Box) Refresh(ctx context.Context) error {
	return b.withGit(ctx, func(ctx context.Context, git *workspace.PrivateGit, inside workspace.Inside) error {
		return git.Give(ctx, inside)
	})
}

func (b Box) withGit(ctx context.Context, use func(context.Context, *workspace.PrivateGit, workspace.Inside) error) error {
	git, err := workspace.OpenPrivateGit(b.dir.Path(gitFolder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, folders.ProvisionTime)
	defer cancel()
	inside, done := b.host.forGit(git)
	defer done()
	return use(ctx, git, inside)
}

// Sweep puts aside the settings that have appeared in the workspace.
func (b Box) Sweep() (remarks []Remark) {
	var surveys []sandbox.Survey
	if err := b.dir.Read(surveysFile, &surveys); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return []Remark{{NoticeSwept, "The workspace could not be checked for new settings: " + err.Error()}}
	}
	for _, survey := range surveys {
		renamed, err := survey.Sweep(workspace.DisarmRepository)
		if len(renamed) > 0 {
			remarks = append(remarks, Remark{NoticeSwept, fmt.Sprintf(
				"These appeared during the sandboxed session, and git or an agent outside would run what they say, so each was renamed: %s. "+
					"If you trust one, rename it back once the session has stopped.", text.Line(strings.Join(renamed, ", "), 2000))})
		}
		if err != nil {
			remarks = append(remarks, Remark{NoticeSwept, "New settings in " + survey.Top + " could not be put aside: " + text.Line(err.Error(), 500)})
		}
	}
	return remarks
}

// removeLinks leaves only files and folders among the agent's conversations. If a person resumes one without reins, it is written through a link.
func (b Box) removeLinks() {
	var folders []string
	_ = b.dir.Read(conversationsFile, &folders) // most agents have none that is real
	for _, folder := range folders {
		_ = sandbox.RemoveLinks(folder) // reins' own readers follow none
	}
}

// hold makes placeholders, and records that this sandbox has them.
func (b Box) hold(placeholders sandbox.Placeholders) error {
	b.host.placeholders.Lock()
	defer b.host.placeholders.Unlock()
	if err := b.dir.Write(placeholdersFile, placeholders); err != nil {
		return err
	}
	return placeholders.Make()
}

// Close clears up in the workspace. No process of the sandbox may be left.
func (b Box) Close() {
	b.host.placeholders.Lock()
	defer b.host.placeholders.Unlock()
	var own, others sandbox.Placeholders
	if b.dir.Read(placeholdersFile, &own) != nil {
		return
	}
	for _, dir := range b.others() {
		var held sandbox.Placeholders
		if dir.Read(placeholdersFile, &held) == nil {
			others = slices.Concat(others, held)
		}
	}
	own.Remove(others)
	// What appears in the workspace from now on is not this sandbox's doing.
	_ = errors.Join(os.Remove(b.dir.Path(surveysFile)), os.Remove(b.dir.Path(placeholdersFile))) // they go with the run's folder
}

// others returns where the host's other runs and their commands have their sandboxes, if they have any.
func (b Box) others() (dirs []sandbox.Dir) {
	runs, _ := os.ReadDir(b.host.Home.Path("runs")) // this run is one
	for _, run := range runs {
		runDir := b.host.Home.RunDir(run.Name())
		for _, owner := range append(CommandDirs(runDir), runDir) {
			if dir := dirIn(owner); dir != b.dir {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}

// checkUnexposed refuses a git folder that another sandbox can write. Its links and settings decide what this one is given.
func (b Box) checkUnexposed(git *workspace.PrivateGit) error {
	for _, dir := range b.others() {
		var surveys []sandbox.Survey
		_ = dir.Read(surveysFile, &surveys) // only a sandbox that has not been closed has any
		for _, survey := range surveys {
			if survey.Exposes(git.Common) || survey.Exposes(filepath.Join(git.Top, ".git")) {
				return fmt.Errorf("the repository of %s is newer than a sandboxed session in %s, which is still running and can "+
					"change its git folder; stop that session first, and resume it afterwards", git.Top, survey.Top)
			}
		}
	}
	return nil
}

// Salvage comes before the run's folder is deleted. Its run may have been lost without an end, or its commits may not have come out.
// Then the private git folder, which is the only place that has them, goes to the trash.
func (b Box) Salvage(ctx context.Context) error {
	if b.Settle(ctx); ctx.Err() != nil {
		return ctx.Err()
	}
	b.Close()
	if git, err := workspace.OpenPrivateGit(b.dir.Path(gitFolder)); err == nil && git.HasUnsavedCommits() {
		return workspace.Home(b.host.Home).Trash().Keep(git.Folder, "git-of-"+filepath.Base(git.Top))
	}
	return nil
}

// Masks reports whether the sandbox keeps a file from its agent.
func (b Box) Masks(file string) bool {
	var plan sandbox.Plan
	_ = b.dir.Read(sandbox.PlanFile, &plan) // then it masks nothing
	return slices.ContainsFunc(plan.Walls.Hidden, func(hidden sandbox.File) bool { return workspace.Within(hidden.Path, file) })
}
