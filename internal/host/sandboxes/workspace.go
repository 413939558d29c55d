package sandboxes

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/reins/reins/internal/sandbox"
	"github.com/reins/reins/internal/workspace"
)

// layOutWorkspace makes the session's folders writable, less what is to stay as it is.
func (b *builder) layOutWorkspace(ctx context.Context) error {
	release, err := b.box.host.holds.take(ctx, b.writable(), false)
	if err != nil {
		return err
	}
	defer release()
	top := b.Placed.Workspace
	placeholders := sandbox.PlaceholdersIn(slices.Concat(slices.Collect(workspace.Upward(b.Placed.Cwd, top)), b.Placed.AddDirs))
	onPath := b.onHostsPath()
	for _, dir := range onPath {
		if _, absent := os.Lstat(dir); absent != nil || sandbox.IsPlaceholder(dir) {
			placeholders = append(placeholders, dir)
		}
	}
	if err := b.box.hold(placeholders); err != nil {
		return err
	}
	var surveys []sandbox.Survey
	for _, folder := range b.writable() {
		b.layout.Write(folder)
		survey := b.survey(folder)
		for _, dir := range onPath {
			if workspace.Within(folder, dir) {
				survey.Expect(dir)
				b.layout.Pin(dir)
			}
		}
		surveys = append(surveys, survey)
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

// onHostsPath returns where, in the writable folders, the host looks for git and other programs, as it does in a project's
// .venv if it was started with that active. In the place of a folder it returns the first link or absent folder on the way there.
func (b *builder) onHostsPath() (paths []string) {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		for _, folder := range b.writable() {
			for _, spelling := range []string{dir, b.Machine.Resolve(dir)} {
				if filepath.IsAbs(dir) && workspace.Within(folder, spelling) {
					paths = append(paths, lastOnTheWay(folder, filepath.Clean(spelling)))
				}
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// lastOnTheWay goes down from top to dir, for as long as it meets real folders.
func lastOnTheWay(top, dir string) string {
	for _, path := range slices.Backward(slices.Collect(workspace.Upward(dir, top))) {
		if info, err := os.Lstat(path); err != nil || !info.IsDir() || sandbox.IsPlaceholder(path) {
			return path
		}
	}
	return dir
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
