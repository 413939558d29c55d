package acp

import (
	"encoding/json"
	"testing"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/golden"
)

func TestCheckpoint_KeepsItsJSON(t *testing.T) {
	golden.JSON(t, "checkpoint-empty", state{})
	golden.JSON(t, "checkpoint", golden.Filled[state]())

	d, err := Restore(golden.Read(t, "checkpoint"), agent.Hooks{})
	testkit.Check(t, err)
	written, err := d.Checkpoint()
	testkit.Check(t, err)
	stored := golden.Plain(t, golden.Read(t, "checkpoint"))
	testkit.Same(t, "a stored checkpoint, read and written", golden.Plain(t, json.RawMessage(written)), stored)
}
