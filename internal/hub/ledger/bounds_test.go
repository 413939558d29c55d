package ledger

import (
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/testkit"
)

func TestShorten_CutsThePlaceOfAMove(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("x", 1<<20)
	m := &agent.Moved{Where: api.Where{Cwd: long, Branch: long}, Key: long, Of: long}
	shorten(agent.Report{Moved: m})
	testkit.Same(t, "their lengths", []int{len(m.Where.Cwd), len(m.Where.Branch), len(m.Key), len(m.Of)}, []int{4096, 4096, 4096, 4096})
}
