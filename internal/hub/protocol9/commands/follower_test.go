package commands

import (
	"encoding/json"
	"testing"

	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link/protocol9"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/golden"
)

func TestRun_KeepsItsStoredForm(t *testing.T) {
	var stored store.Run
	testkit.Check(t, json.Unmarshal(golden.Read(t, "run"), &stored))
	testkit.Same(t, "whose run it is", []bool{Owns(&stored), Owns(new(store.Run))}, []bool{true, false})

	run := golden.Filled[store.Run]()
	run.DialectState = testkit.Must(json.Marshal(testkit.Must(Follower(&stored))))
	golden.JSON(t, "run", run)
	golden.JSON(t, "run", struct {
		*store.Run
		Follower *protocol9.Follower `json:"plain"`
	}{run, golden.Filled[protocol9.Follower]()})
}
