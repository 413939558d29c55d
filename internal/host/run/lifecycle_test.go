package run

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
)

func TestLifecycle_FollowsItsTableAndIsStoredWhole(t *testing.T) {
	all := []Phase{Live, Stopping, Ending, Dying, Parking, Parked, Ended}
	reached := map[Phase]bool{}
	var walk func(from Lifecycle)
	walk = func(from Lifecycle) {
		var stored Lifecycle
		testkit.Check(t, json.Unmarshal(testkit.Must(json.Marshal(from)), &stored))
		testkit.Same(t, "the phase after a restart", stored.Phase(), from.Phase())
		reached[from.Phase()] = true
		for _, next := range all {
			moved, want := from, from.Phase()
			if slices.Contains(transitions[from.Phase()], next) {
				want = next
			}
			if moved.enter(next) {
				walk(moved)
			}
			testkit.Same(t, fmt.Sprintf("%s, asked for %s", from.Phase(), next), moved.Phase(), want)
		}
	}
	walk(Lifecycle{})
	testkit.Same(t, "the phases that can be reached", len(reached), len(all))
}

func TestLifecycle_ReadsWhatTheFirstReleaseStored(t *testing.T) {
	for stored, want := range map[string]Phase{
		`{}`:                              Live,
		`{"stopping":true}`:               Stopping,
		`{"stopping":true,"ending":true}`: Ending,
		`{"parking":true,"ending":true}`:  Parking,
		`{"parking":true,"parked":true,"roused":true,"ending":true}`: Parked,
		`{"parking":true,"parked":true,"ending":true,"ended":true}`:  Ended,
	} {
		var cp Checkpoint
		testkit.Check(t, json.Unmarshal([]byte(stored), &cp))
		testkit.Same(t, stored, cp.Phase(), want)
	}
}

func TestLifecycle_KeepsTheFirstCauseOfItsEnd(t *testing.T) {
	var asked, failed Lifecycle
	first, later := &api.Failure{Code: "first"}, &api.Failure{Code: "later"}
	asked.End(nil)
	asked.End(later)
	failed.End(first)
	failed.End(later)
	testkit.Same(t, "the causes", []*api.Failure{asked.Failure, failed.Failure}, []*api.Failure{nil, first})
}
