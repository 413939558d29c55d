package httpapi

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/hostlink"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/link"
)

// branchTime is how long a read waits for a host. Past it, a session keeps the branch that was last heard of.
const branchTime = 300 * time.Millisecond

// branches keeps the branch of a session true while no agent reports it.
type branches struct {
	links  *hostlink.Hosts
	ledger ledger.Sessions
}

// refresh gives sessions at rest the branch that their folder is on now.
// A person may have changed it by hand, and only a working agent reports such things.
func (b branches) refresh(ctx context.Context, sessions []api.Session) error {
	byHost := map[string][]*api.Session{}
	for i := range sessions {
		if s := &sessions[i]; s.State != api.StateWorking && s.State != api.StateSpawning && !s.Archived {
			byHost[s.Host] = append(byHost[s.Host], s)
		}
	}
	var asking errgroup.Group
	for host, resting := range byHost {
		asking.Go(func() error {
			var folders []string
			for _, s := range resting {
				folders = append(folders, s.Cwd)
			}
			slices.Sort(folders)
			request := link.Branches{BranchesArgs: link.BranchesArgs{Folders: slices.Compact(folders)}}
			byFolder, silent := hostlink.Try(ctx, b.links, host, request, branchTime)
			if silent != nil {
				return nil
			}
			for _, s := range resting {
				if branch, ok := byFolder[s.Cwd]; ok && branch != s.Branch {
					var err error
					if s.Branch, err = b.ledger.NoteBranch(*s, branch); err != nil {
						return err
					}
				}
			}
			return nil
		})
	}
	return asking.Wait()
}
