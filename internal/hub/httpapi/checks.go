package httpapi

import (
	"cmp"
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/hostlink"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
)

const (
	// treeTime is how long a read waits for hosts in all. Past it, a result stays as it was last seen.
	treeTime = 2 * time.Second
	// treesAtOnce bounds what one read asks at a time, as each answer takes a run of git.
	treesAtOnce = 4
)

// checkRoutes start checks, and keep their results true.
type checkRoutes struct {
	loader
	links  *hostlink.Hosts
	ledger ledger.Sessions
}

func (g checkRoutes) register(r *router) {
	handle(r, created(operation(Operator, "checkSession", "POST /sessions/{id}/check", "Start a check of a session's files")),
		func(ctx context.Context, in *actionWith[*api.NewCheck]) (api.Job, error) {
			req := *cmp.Or(in.Body, &api.NewCheck{})
			id, err := g.sessionID(in.ID)
			if err = cmp.Or(err, ledger.CheckCommand(req)); err != nil {
				return api.Job{}, err
			}
			return g.ledger.StartJob(in.caller(ctx), id, ledger.NewCheck(req))
		})
}

// refresh holds the results of sessions at rest against their files. A person may have edited those, and no agent reports that.
func (g checkRoutes) refresh(ctx context.Context, sessions []*store.Session) error {
	ctx, cancel := context.WithTimeout(ctx, treeTime)
	defer cancel()
	var asking errgroup.Group
	asking.SetLimit(treesAtOnce)
	for _, s := range sessions {
		if s.Check == nil || s.Check.Tree == "" || s.Archived || !s.HostOnline || s.State == api.StateWorking || len(s.Jobs) > 0 {
			continue
		}
		asking.Go(func() (err error) {
			if ctx.Err() != nil {
				return nil
			}
			request := link.ReadTree{Checkout: checkoutOf(s), TreeArgs: link.TreeArgs{Known: s.SeenTree}}
			if tree, silent := hostlink.Try(ctx, g.links, s.Host, request, treeTime); silent == nil && tree.ID != "" {
				s.Check, err = g.ledger.NoteTree(s, tree)
			}
			return err
		})
	}
	return asking.Wait()
}
