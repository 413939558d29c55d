package ledger

import (
	"slices"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
)

// NeedFeature refuses a host that has not listed one of link's features. what says what it then cannot do.
func NeedFeature(host *store.Host, feature, what string) error {
	why := "Its reins is too old for that: upgrade it."
	switch {
	case host.Plain:
		why = "It knows only protocol 9."
	case slices.Contains(host.Features, feature):
		return nil
	case host.Epoch == 0:
		why = "It has yet to connect, and say what it can do."
	}
	return problem.New(api.CodeUnsupported, "The host %s cannot %s. %s", host.Name, what, why)
}
