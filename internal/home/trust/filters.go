package trust

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"

	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/workspace"
)

const filtersName = "filters.json"

// filtersFile records what git's filters may run. It has only fingerprints, since a setting may hold a password.
type filtersFile struct {
	Version      int                            `json:"version"`
	User         workspace.Approvals            `json:"user"`         // from the user's own settings, for any repository
	Repositories map[string]workspace.Approvals `json:"repositories"` // by folder, which count while that is trusted
}

func readFilters(dir home.Dir) (filtersFile, error) {
	f := filtersFile{Version: fileVersion}
	data, err := os.ReadFile(dir.Path(filtersName))
	if err == nil {
		err = json.Unmarshal(data, &f)
	}
	if err == nil && f.Version > fileVersion {
		err = errors.New("it is from a newer reins")
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return filtersFile{}, fmt.Errorf("read %s: %w", dir.Path(filtersName), err)
	}
	if f.Repositories == nil {
		f.Repositories = map[string]workspace.Approvals{}
	}
	return f, nil
}

func (f filtersFile) write(dir home.Dir) error {
	data, err := json.MarshalIndent(f, "", "  ")
	if err != nil {
		return err
	}
	return dir.WriteFile(filtersName, data)
}

func fingerprints(programs []workspace.Program) (all workspace.Approvals) {
	for _, p := range programs {
		all = append(all, p.Fingerprint)
	}
	return all
}

// Filters returns what git's filters may run in a repository, which may go by several folders.
func Filters(dir home.Dir, folders ...string) (workspace.Approvals, error) {
	f, err := readFilters(dir)
	if err != nil {
		return nil, err
	}
	trusted, err := List(dir)
	approved := f.User
	for _, folder := range folders {
		if slices.Contains(trusted, folder) {
			approved = append(approved, f.Repositories[folder]...)
		}
	}
	return approved, err
}

var firstApproval sync.Mutex

// ApproveFirstFilters approves the user's own filters and those of the trusted
// repositories, as they are now. It does so once for a home, and nothing after that.
func ApproveFirstFilters(ctx context.Context, dir home.Dir) error {
	firstApproval.Lock()
	defer firstApproval.Unlock()
	if _, err := os.Lstat(dir.Path(filtersName)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// Whatever cannot be read now stays unapproved. A later try could take an agent's settings for the user's.
	own, _ := workspace.UsersPrograms(ctx)
	folders, _ := List(dir)
	f := filtersFile{fileVersion, fingerprints(own), map[string]workspace.Approvals{}}
	for _, folder := range folders {
		if workspace.Locate(folder).Worktree == folder {
			programs, _ := workspace.Programs(ctx, folder)
			f.Repositories[folder] = fingerprints(programs)
		}
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	return f.write(dir)
}

// ApproveFilters approves the user's own filters and those of the repository at
// folder, as they are now, and returns what they run. Another folder has none.
func ApproveFilters(ctx context.Context, dir home.Dir, folder string) ([]workspace.Program, error) {
	if workspace.Locate(folder).Worktree != folder {
		return nil, nil
	}
	if err := ApproveFirstFilters(ctx, dir); err != nil {
		return nil, err
	}
	f, err := readFilters(dir)
	if err != nil {
		return nil, err
	}
	programs, err := workspace.Programs(ctx, folder)
	if err != nil {
		return nil, fmt.Errorf("read git's filters, which stay as they were approved: %w", err)
	}
	own, err := workspace.UsersPrograms(ctx)
	if err != nil {
		return nil, err
	}
	f.User, f.Repositories[folder] = fingerprints(own), fingerprints(programs)
	return programs, f.write(dir)
}
