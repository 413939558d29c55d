package bridge

import (
	"slices"
	"time"

	"github.com/reins/reins/internal/agent/codex"
	"github.com/reins/reins/internal/agent/rpc"
)

// opening holds the terminal's first thread back until the driver has seen what Codex would do unasked, and has said how to close that.
type opening struct {
	config rpc.Object
	known  bool
	held   [][]byte
	until  time.Time // past which the host is taken to be down
}

func (r *router) hold(line []byte) {
	if r.opening.held == nil {
		r.opening.until = time.Now().Add(openTime)
		r.driver <- notification(codex.DeskOpening, rpc.Object{})
	}
	r.opening.held = append(r.opening.held, slices.Clone(line))
}

// openTime is longer than gateTime, as the host has only just been told of the run.
const openTime = 8 * time.Second

func (r *router) open() {
	for _, line := range r.opening.held {
		r.called(parse(line), line)
	}
	r.opening.held = nil
}
