package requests

import (
	"context"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/workspace"
)

// maxLocating bounds the reads of branches. On a disk that hangs none returns, and they would take the place of every other request.
const maxLocating = 32

// Branches says which branch folders are on. Its zero value is ready.
type Branches struct{ locating atomic.Int64 }

// Read returns the branch of each folder that exists, or of none if too many are asking.
func (b *Branches) Read(_ context.Context, request link.Branches) (map[string]string, *api.Failure) {
	defer b.locating.Add(-1)
	if b.locating.Add(1) > maxLocating {
		return nil, nil
	}
	branches := map[string]string{}
	for _, folder := range request.Folders {
		if _, err := os.Lstat(folder); err == nil && filepath.IsAbs(folder) {
			branches[folder] = workspace.Locate(folder).Branch
		}
	}
	return branches, nil
}
