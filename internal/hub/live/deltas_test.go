package live

import (
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestDrafts(t *testing.T) {
	all := drafts{}
	for i, step := range []struct {
		delta api.Delta
		want  string
	}{
		{api.Delta{Block: "a", Text: "on"}, "on"},
		{api.Delta{Block: "a", Text: "on"}, "on"},
		{api.Delta{Block: "a", Offset: 2, Text: "e"}, "one"},
		{api.Delta{Block: "a", Offset: 9, Text: "after a hole"}, "one"},
		{api.Delta{Block: "a", Offset: 3, Text: strings.Repeat("x", maxDraftBytes)}, "one"},
		{api.Delta{Block: "s", Parent: "call", Text: "a subagent's"}, "one"},
		{api.Delta{Block: "b", Text: "two"}, "two"},
		{api.Delta{Block: "a", Offset: EndOfBlock}, "two"},
		{api.Delta{Block: "b", Offset: EndOfBlock}, ""},
		{api.Delta{Block: "b", Text: "late"}, ""},
	} {
		all.add("s", step.delta)
		var got string
		if soFar := all.of("s"); soFar != nil {
			got = soFar[0].Text
		}
		if got != step.want {
			t.Errorf("after step %d: got %.20q, want %q", i, got, step.want)
		}
	}
	for i := range 2 * maxDrafts {
		all.add(strconv.Itoa(i), api.Delta{Block: "a", Text: "x"})
	}
	if len(all) != maxDrafts {
		t.Errorf("%d are kept", len(all))
	}
}

func TestDeltas_AFollowerThatLagsLosesOnlyItsOwnText(t *testing.T) {
	d := NewDeltas(false)
	d.Publish("s", []api.Delta{{Block: "a", Text: "so far"}})
	quick, stopQuick := d.Subscribe("s", true)
	slow, stopSlow := d.Subscribe("s", false)
	testkit.Same(t, "the start", quick.Take(), []api.Delta{{Block: "a", Text: "so far"}})
	for range 5 {
		d.Publish("s", []api.Delta{{Block: "b", Text: strings.Repeat("x", maxWaitingBytes/3)}, {Block: "b", Offset: EndOfBlock}})
		testkit.Same(t, "what the quick one gets", len(quick.Take()), 1)
	}
	testkit.Same(t, "what the slow one gets", len(slow.Take()), 2)
	stopQuick()
	stopSlow()
	testkit.Same(t, "sessions with followers", len(d.followers), 0)
}

func TestDeltas_ReplicasGetThemInFewNotesAndPassNoneOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, notes := NewDeltas(true), make(chan map[string][]api.Delta, 10)
		go d.Share(t.Context(), func(bySession map[string][]api.Delta) { notes <- bySession })
		d.Publish("s", []api.Delta{{Text: "a"}})
		d.PublishHere("s", []api.Delta{{Text: "another replica's"}})
		d.Publish("s", []api.Delta{{Text: "b"}})
		time.Sleep(10 * shareEvery)
		testkit.Same(t, "notes", len(notes), 1)
		testkit.Same(t, "the note", <-notes, map[string][]api.Delta{"s": {{Text: "a"}, {Text: "b"}}})
	})
}
