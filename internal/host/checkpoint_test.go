package host

import (
	"encoding/json"
	"testing"

	"github.com/reins/reins/internal/host/protocol9"
	"github.com/reins/reins/internal/host/run"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/golden"
)

func TestCheckpoint_KeepsItsJSON(t *testing.T) {
	golden.JSON(t, "checkpoint-empty", run.Checkpoint{})
	full := golden.Filled[run.Checkpoint]()
	full.Upstream = testkit.Must(json.Marshal(golden.Filled[protocol9.State]()))
	golden.JSON(t, "checkpoint", full)

	var (
		stored run.Checkpoint
		state  protocol9.State
	)
	testkit.Check(t, json.Unmarshal(golden.Read(t, "checkpoint"), &stored))
	testkit.Check(t, json.Unmarshal(stored.Upstream, &state))
	stored.Upstream = testkit.Must(json.Marshal(state))
	testkit.Same(t, "a stored checkpoint, read and written", golden.Plain(t, stored), golden.Plain(t, golden.Read(t, "checkpoint")))
}
