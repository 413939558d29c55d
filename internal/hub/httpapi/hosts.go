package httpapi

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/fleet"
	"github.com/reins/reins/internal/hub/hostlink"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/link/protocol9"
	wire "github.com/reins/reins/wire/link"
)

const (
	modelsTime    = 45 * time.Second
	configureTime = 10 * time.Second
	keyPrefix     = "PERISCOPE_" // a setting's key is this and its name in capitals
)

// hostRoutes are how people see, admit, configure and cut off hosts.
type hostRoutes struct {
	store  store.Reader
	ledger ledger.Hosts
	fleet  *fleet.Fleet
	links  *hostlink.Hosts
	url    string
}

func (g hostRoutes) register(r *router) {
	handle(r, operation(Viewer, "listHosts", "GET /hosts", "List hosts"),
		func(_ context.Context, in *Paged) (api.Page[api.Host], error) {
			rows, err := g.store.JoinedHosts(in.After, in.Limit+1)
			return page(rows, in.Limit, func(h *store.Host) (api.Host, int64) { return h.Host, h.Num }), err
		})

	handle(r, operation(Admin, "revokeHost", "POST /hosts/{id}/revoke", "Cut a host off, and end its runs"),
		func(ctx context.Context, in *action) (api.Host, error) {
			return g.changeHost(in.caller(ctx), in.ID, g.ledger.RevokeHost)
		})

	handle(r, operation(Admin, "admitHost", "POST /hosts/{id}/admit", "Let a host back in that is held off after a restore"),
		func(ctx context.Context, in *action) (api.Host, error) {
			return g.changeHost(in.caller(ctx), in.ID, g.ledger.AdmitHost)
		})

	handle(r, created(operation(Admin, "createPairCode", "POST /pair-codes", "Mint a code with which one host may join")),
		func(ctx context.Context, in *Keyed) (api.PairCode, error) {
			code, err := g.ledger.CreatePairCode(in.caller(ctx))
			code.URL = g.url
			return code, err
		})

	handle(r, operation(Admin, "configureHost", "POST /hosts/{id}/configure",
		"Change a host's settings of protocol 9, as far as its owner allows"),
		func(ctx context.Context, in *actionWith[api.ConfigureHost]) (api.HostSettings, error) {
			return g.configureHost(ctx, in.caller(ctx), in.ID, in.Body)
		})

	handle(r, operation(Operator, "listModels", "GET /models", "Ask an agent for its models and efforts"),
		func(ctx context.Context, in *struct {
			Host  string `query:"host"`
			Agent string `query:"agent" doc:"Default: the host's only agent, or else claude."`
		},
		) (api.Page[api.Model], error) {
			host, err := g.fleet.Choose(ctx, in.Host)
			if err != nil {
				return api.Page[api.Model]{}, err
			}
			name, err := fleet.ChooseAgent(host, in.Agent)
			if err != nil {
				return api.Page[api.Model]{}, err
			}
			models, err := hostlink.Ask(ctx, g.links, host.ID, link.ListModels{Agent: name}, modelsTime)
			if err != nil {
				return api.Page[api.Model]{}, err
			}
			return api.Page[api.Model]{Items: append([]api.Model{}, models...)}, nil
		})
}

func (g hostRoutes) changeHost(c ledger.Caller, wanted string, change func(c ledger.Caller, asked, id string) (string, error)) (api.Host, error) {
	all, err := g.store.AllHosts()
	if err != nil {
		return api.Host{}, err
	}
	picked, err := fleet.PickExactly(all, wanted)
	if err != nil {
		return api.Host{}, err
	}
	id, err := change(c, wanted, picked.ID)
	if err != nil {
		return api.Host{}, err
	}
	host, err := g.store.Host(id)
	if err != nil {
		return api.Host{}, err
	}
	return host.Host, nil
}

func (g hostRoutes) configureHost(ctx context.Context, c ledger.Caller, name string, req api.ConfigureHost) (api.HostSettings, error) {
	host, err := g.fleet.Choose(ctx, name)
	if err != nil {
		return api.HostSettings{}, err
	}
	request := new(wire.HostConfigure)
	for _, name := range slices.Sorted(maps.Keys(req.Set)) {
		request.Entries = append(request.Entries, wire.ConfigEntry{Key: keyPrefix + strings.ToUpper(name), Value: protocol9.Null(req.Set[name])})
	}
	result, err := hostlink.Ask(ctx, g.links, host.ID, link.Service[*wire.HostConfigureResult](request), configureTime)
	if err == nil {
		err = hostlink.Refusal(result.Refusal)
	}
	if err != nil {
		return api.HostSettings{}, err
	}
	settings := protocol9.SettingsOf(result.Configuration)
	settings.PendingRestart, settings.Overridden = settingNames(result.PendingRestart), settingNames(result.OverriddenByEnvironment)
	return settings, g.ledger.Configured(c, host.ID, req.Set, settings)
}

func settingNames(keys []string) (names []string) {
	for _, key := range keys {
		names = append(names, strings.ToLower(strings.TrimPrefix(key, keyPrefix)))
	}
	return names
}
