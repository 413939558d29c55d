// Package chaos_test runs a fleet under seeded faults, and lets an independent checker judge what came of it. See docs/chaos.md.
package chaos_test

import (
	"flag"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/checker"
	"github.com/reins/reins/internal/testkit/rig"
	"github.com/reins/reins/internal/testkit/standin"
)

var (
	faults = flag.Int("chaos.faults", 20, "how many faults each engine gets")
	seed   = flag.Uint64("chaos.seed", 1, "picks the faults, the prompts and the answers")
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestChaos(t *testing.T) {
	for _, engine := range []string{sqlite, postgres} {
		t.Run(engine, func(t *testing.T) {
			breaches := run(t, engine, "", *faults)
			for _, b := range breaches[:min(len(breaches), 20)] {
				t.Error(b)
			}
			if len(breaches) > 0 {
				t.Errorf("%d breaches with the seed %d", len(breaches), *seed)
			}
		})
	}
}

// run returns what the checker makes of so many faults. binary, if given, takes the place of reins.
func run(t *testing.T, engine, binary string, faults int) []checker.Breach {
	f := startFleet(t, engine, binary)
	w := startWork(f)
	done := f.shake(faults, w.advance)
	w.finish()

	record := &checker.Record{}
	for _, s := range w.sessions {
		notes, err := checker.ReadNotes(filepath.Join(s.folder, standin.RecordFile))
		testkit.Check(t, err)
		if s.Notes = notes; s.host.real {
			transcripts, _ := filepath.Glob(filepath.Join(s.host.Home, ".claude", "projects", "*", "*.jsonl"))
			if len(transcripts) != 1 {
				t.Fatalf("Claude Code has the transcripts %q", transcripts)
			}
			said, err := checker.ReadTranscript(transcripts[0])
			testkit.Check(t, err)
			s.Notes = slices.Concat(said, notes)
		}
		record.Sessions = append(record.Sessions, &s.Session)
	}
	testkit.Check(t, checker.Hub{URL: "http://" + f.door.Addr, Token: w.token}.Read(record))
	t.Logf("seed %d, %d faults: %s", *seed, faults, done)
	t.Logf("%d sessions, %d audit rows: %s", len(record.Sessions), len(record.Audit), summarise(w))
	if len(w.repeats) > 0 {
		t.Logf("requests that outlasted the client's own retries: %s", w.repeats)
	}
	return checker.Check(record)
}

// tally counts things by name.
type tally map[string]int

func (t tally) String() string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(t)) {
		parts = append(parts, fmt.Sprintf("%d %s", t[name], name))
	}
	return strings.Join(parts, ", ")
}

func summarise(w *work) tally {
	all := tally{}
	for _, s := range w.sessions {
		all["events"] += len(s.Events)
		all["times done"] += len(slices.Compact(slices.Clone(s.Done)))
		for _, ev := range s.Events {
			if ev.Kind == "notice" && strings.Contains(ev.Text, "held until") {
				all["queues held"]++
			}
		}
		for _, p := range s.Prompts {
			if all["prompts "+p.State]++; s.host.real {
				all["prompts to the real Claude Code"]++
			}
		}
		for _, ask := range s.Asks {
			all["asks "+ask.State]++
		}
		for _, n := range s.Notes {
			if n.What == "ran" {
				all["commands ran"]++
			}
		}
	}
	return all
}
