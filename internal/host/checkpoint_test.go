package host

import (
	"encoding/json"
	"testing"

	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/golden"
)

func TestCheckpoint_KeepsItsJSON(t *testing.T) {
	golden.JSON(t, "checkpoint-empty", checkpoint{})
	golden.JSON(t, "checkpoint", golden.Filled[checkpoint]())

	var stored checkpoint
	testkit.Check(t, json.Unmarshal(golden.Read(t, "checkpoint"), &stored))
	testkit.Same(t, "a stored checkpoint, read and written", golden.Plain(t, stored), golden.Plain(t, golden.Read(t, "checkpoint")))
}
