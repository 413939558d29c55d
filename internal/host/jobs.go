package host

import (
	"maps"
	"slices"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/host/checks"
	"github.com/reins/reins/internal/host/landing"
	"github.com/reins/reins/internal/host/run"
	"github.com/reins/reins/internal/host/setup"
	"github.com/reins/reins/internal/host/teardown"
	"github.com/reins/reins/internal/host/undo"
	"github.com/reins/reins/internal/link"
)

// jobs has every kind that a host does.
var jobs = map[api.JobKind]run.Performer{
	api.JobTeardown: teardown.Perform,
	api.JobSetup:    setup.Perform,
	api.JobCheck:    checks.Perform,
	api.JobUndo:     undo.Undo,
	api.JobRedo:     undo.Redo,
	api.JobLand:     landing.Perform,
}

// features returns what the host lists to its hub.
func features() []string {
	all := slices.Clone(link.Features)
	for _, kind := range slices.Sorted(maps.Keys(jobs)) {
		all = append(all, link.FeatureOfJob(kind))
	}
	return all
}
