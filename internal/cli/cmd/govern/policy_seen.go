package govern

import (
	"context"
	"encoding/json"
	"os"
	"slices"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/home"
)

// seenFile has the revision of the policy that this machine last showed or set, for each generation of a hub.
const seenFile = "policy-seen.json"

// seenRevisions is empty if the file is missing or damaged, which can only make a save ask for a look first.
func seenRevisions() map[string]int64 {
	var seen map[string]int64
	if dir, err := home.Find(); err == nil {
		data, _ := os.ReadFile(dir.Path(seenFile))
		_ = json.Unmarshal(data, &seen)
	}
	if seen == nil {
		return map[string]int64{}
	}
	return seen
}

// saveSeen fails in silence, as a script may have no home to write to.
func saveSeen(hub api.Info, p api.Policy) {
	seen := seenRevisions()
	seen[hub.Generation] = p.Revision
	data, _ := json.Marshal(seen) // strings and numbers
	if dir, err := home.Find(); err == nil && dir.Ensure() == nil {
		_ = dir.WriteFile(seenFile, data)
	}
}

// seenRevision returns the last revision that the caller knows. Where this machine has no note of
// one, as in a fresh container, that is the policy in force if their own token set it, and else none.
func seenRevision(ctx context.Context, c *api.Client, hub api.Info) (int64, error) {
	if revision, noted := seenRevisions()[hub.Generation]; noted {
		return revision, nil
	}
	p, err := c.Policy(ctx)
	if err != nil {
		return 0, err
	}
	tokens, err := c.Tokens(ctx)
	if slices.ContainsFunc(tokens, func(t api.Token) bool { return t.ID == hub.Token && p.SetBy == t.User+" ("+t.Name+")" }) {
		return p.Revision, nil
	}
	return 0, err
}
