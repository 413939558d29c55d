package hub

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/link/protocol9"
	wire "github.com/reins/reins/wire/link"
)

const (
	configureTime = 10 * time.Second
	keyPrefix     = "PERISCOPE_" // a setting's key is this and its name in capitals
)

func (h *Hub) configureHost(ctx context.Context, c ledger.Caller, name string, req api.ConfigureHost) (api.HostSettings, error) {
	host, err := h.chooseHost(ctx, name)
	if err != nil {
		return api.HostSettings{}, err
	}
	request := new(wire.HostConfigure)
	for _, name := range slices.Sorted(maps.Keys(req.Set)) {
		request.Entries = append(request.Entries, wire.ConfigEntry{Key: keyPrefix + strings.ToUpper(name), Value: protocol9.Null(req.Set[name])})
	}
	result, err := askFor[*wire.HostConfigureResult](ctx, h, host, request, configureTime)
	if err == nil {
		err = refused(result.Refusal)
	}
	if err != nil {
		return api.HostSettings{}, err
	}
	settings := settingsOf(result.Configuration)
	settings.PendingRestart, settings.Overridden = settingNames(result.PendingRestart), settingNames(result.OverriddenByEnvironment)
	return settings, h.ledger.Configured(c, host.ID, req.Set, settings)
}

func settingsOf(c wire.Config) api.HostSettings {
	return api.HostSettings{
		RepositoryRoot: protocol9.Value(c.RepositoryRoot), WorkspaceRoot: protocol9.Value(c.WorkspaceRoot), BranchScheme: protocol9.Value(c.BranchScheme),
		AgentHome: protocol9.Value(c.AgentHome), ControllerURL: protocol9.Value(c.ControllerURL), DecisionURL: protocol9.Value(c.DecisionURL),
	}
}

func settingNames(keys []string) (names []string) {
	for _, key := range keys {
		names = append(names, strings.ToLower(strings.TrimPrefix(key, keyPrefix)))
	}
	return names
}
