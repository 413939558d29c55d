package launch

import (
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/reins/reins/api"
)

// catalogueTime is short, as a login or an upgrade changes what an agent offers.
const catalogueTime = 30 * time.Second

// catalogues spares each request for an agent's models a process of its own.
// Those that come together share one, and a list is kept for a while. A failure is not.
type catalogues struct {
	listing singleflight.Group
	kept    sync.Map // a catalogue, by agent
}

type catalogue struct {
	models  []api.Model
	failure *api.Failure
	program string // tells one build of the agent from another
	at      time.Time
}

func (c *catalogues) get(agent, program string, list func() ([]api.Model, *api.Failure)) ([]api.Model, *api.Failure) {
	shared, _, _ := c.listing.Do(agent, func() (any, error) {
		kept, _ := c.kept.Load(agent)
		if kept, ok := kept.(catalogue); ok && kept.failure == nil && kept.program == program && time.Since(kept.at) < catalogueTime {
			return kept, nil
		}
		models, failure := list()
		fresh := catalogue{models, failure, program, time.Now()}
		c.kept.Store(agent, fresh)
		return fresh, nil
	})
	found := shared.(catalogue)
	return found.models, found.failure
}
