package fleet

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/hostlink"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
)

const (
	checkTime  = time.Second
	insistTime = 30 * time.Second
)

// Place finds the hosts that could run a session. The ledger picks among them, as only a transaction knows their load.
func (f *Fleet) Place(ctx context.Context, req api.NewSession, by ledger.Starter) (ledger.Placement, error) {
	hosts, err := f.candidates(ctx, req, by.Guest)
	if err != nil {
		return ledger.Placement{}, err
	}
	var (
		places = make([]ledger.Placement, len(hosts))
		errs   = make([]error, len(hosts))
		checks sync.WaitGroup
	)
	for i, host := range hosts {
		checks.Go(func() { places[i], errs[i] = f.placeOn(ctx, host, req, by) })
	}
	checks.Wait()
	var fit []ledger.Placement
	for i, at := range places {
		if errs[i] == nil {
			fit = append(fit, at)
		}
	}
	if len(fit) == 0 {
		return ledger.Placement{}, errs[0]
	}
	fit[0].Or = fit[1:]
	return fit[0], nil
}

// Placer is [Fleet.Place] for the ledger to call.
func (f *Fleet) Placer(ctx context.Context) ledger.Placer {
	return func(req api.NewSession, by ledger.Starter) (ledger.Placement, error) { return f.Place(ctx, req, by) }
}

func (f *Fleet) candidates(ctx context.Context, req api.NewSession, byGuest bool) ([]*store.Host, error) {
	if host, err := f.store.Host(req.Host); err == nil && host.Online { // an id spares reading a whole fleet
		return []*store.Host{host}, nil
	}
	return f.settled(ctx, func(all []*store.Host) ([]*store.Host, error) { return pool(all, req, byGuest) })
}

// pool returns the hosts with a label, or else the one that a name or an id means.
func pool(all []*store.Host, req api.NewSession, byGuest bool) ([]*store.Host, error) {
	wanted, label := req.Host, strings.ToLower(req.Host)
	hosts := narrow(all, func(h *store.Host) bool { return slices.Contains(h.Labels, label) })
	if len(hosts) == 0 || slices.ContainsFunc(all, func(h *store.Host) bool { return h.ID == wanted || h.Name == wanted }) {
		host, err := Pick(all, wanted)
		return []*store.Host{host}, err
	}
	hosts = prefer(hosts, func(h *store.Host) bool {
		_, err := ledger.Confine(h, req.Confinement, byGuest)
		return err == nil
	})
	// With none that has the agent, a host's own check says how to install it.
	hosts = prefer(hosts, func(h *store.Host) bool { return slices.Contains(h.Agents, cmp.Or(req.Agent, "claude")) })
	hosts = prefer(hosts, func(h *store.Host) bool { return len(h.Agents) > 0 })
	return prefer(hosts, func(h *store.Host) bool { return h.Online }), nil
}

func (f *Fleet) placeOn(ctx context.Context, host *store.Host, req api.NewSession, by ledger.Starter) (at ledger.Placement, err error) {
	at = ledger.Placement{Host: host.ID, Cwd: req.Cwd}
	if at.Agent, err = ChooseAgent(host, req.Agent); err != nil {
		return at, err
	}
	if offered, ok := host.Capabilities[at.Agent]; ok {
		at.Capabilities = &offered
	}
	if at.Cwd == "" && len(host.Roots) > 0 {
		at.Cwd = host.Roots[0]
	}
	confined, err := ledger.Confine(host, req.Confinement, by.Guest)
	if err != nil {
		return at, err
	}
	if err := checkFeatures(host, req, by); err != nil {
		return at, err
	}
	check := link.Check{
		Checkout: link.Checkout{Agent: at.Agent, Cwd: at.Cwd, Worktree: req.Worktree, Confinement: confined.Confinement},
		Wish:     link.Wish{WorktreeBase: req.Base, WorktreeBranch: req.Branch},
		Settings: req.Settings, Guest: confined.Guest, AutoCheck: req.AutoCheck, Under: by.Under,
	}
	if by.Insists && !host.Plain {
		_, err = hostlink.Ask(ctx, f.links, host.ID, check, insistTime)
		return at, err
	}
	return at, f.Check(ctx, host.ID, check)
}

// checkFeatures refuses what an older host would pass over.
func checkFeatures(host *store.Host, req api.NewSession, by ledger.Starter) error {
	if req.Worktree == "" && req.Base+req.Branch != "" {
		return problem.New(api.CodeInvalid, "A base or a branch is a worktree's. Name one with --worktree.")
	}
	if req.AutoCheck != nil {
		if err := ledger.CheckCommand(req.AutoCheck.NewCheck); err != nil {
			return err
		}
	}
	for _, use := range []struct {
		wanted        bool
		feature, what string
	}{
		{req.Base+req.Branch != "", link.FeatureBases, "choose a worktree's base or branch"},
		{req.AutoCheck != nil, link.FeatureOfJob(api.JobCheck), "run checks"},
		{req.Schema != "", link.FeatureSchemas, "hold an agent to a schema"},
		{req.Limits != api.Limits{}, link.FeatureLimits, "hold a session to limits of its own"},
		{by.Under != nil, link.FeatureUnder, "keep a token's sessions to its folders"},
	} {
		if err := ledger.NeedFeature(host, use.feature, use.what); use.wanted && err != nil {
			return err
		}
	}
	return nil
}

// ChooseAgent returns the agent that is wanted, or else the host's default.
func ChooseAgent(host *store.Host, wanted string) (string, error) {
	if name := cmp.Or(wanted, host.DefaultAgent()); name != "" {
		return name, nil
	}
	return "", problem.New(api.CodeAmbiguous,
		"The host %s has several agents. Name one with --agent: %s.", host.Name, text.Line(strings.Join(host.Agents, ", "), 500))
}

// Check lets a host refuse a wrong folder or setting at once. A host that is
// away holds nothing up: it checks again when the work reaches it.
func (f *Fleet) Check(ctx context.Context, host string, check link.Check) error {
	if _, err := hostlink.Try(ctx, f.links, host, check, checkTime); !errors.Is(err, link.ErrNoReply) {
		return err
	}
	return nil
}
