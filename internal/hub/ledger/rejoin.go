package ledger

import (
	"slices"

	"github.com/reins/reins/internal/hub/store"
)

// HostOfGeneration returns the host that last connected with a database of that id, or nil. The id is
// known only to the two of them, so with a pairing code it shows which host has lost its credential.
// A host that is online has lost nothing, and one that was revoked stays so.
func HostOfGeneration(db store.Reader, generation string) (*store.Host, error) {
	if generation == "" {
		return nil, nil
	}
	hosts, err := db.AllHosts()
	for _, host := range slices.Backward(hosts) {
		if host.Generation == generation && host.RevokedAt == nil && !host.Online {
			return host, nil
		}
	}
	return nil, err
}
