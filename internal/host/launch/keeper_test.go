package launch

import (
	"runtime"
	"strings"
	"testing"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/keeper"
	"github.com/reins/reins/internal/testkit"
)

func TestTooLarge_ALineOfTooManyValuesIsLoggedUnparsed(t *testing.T) {
	var out agent.Output
	driver := claude.Start(agent.Place{Cwd: "/work"}, agent.Launch{}, agent.Hooks{}, new(agent.Output))
	line := []byte(`{"type":"assistant","message":{"content":[` + strings.Repeat("{},", 600_000) + `{}]}}`)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	driver.Line(line, TooLarge(keeper.Item{Kind: keeper.Line, Data: line}), &out)
	runtime.ReadMemStats(&after)
	if times := int(after.TotalAlloc-before.TotalAlloc) / len(line); times > 8 {
		t.Errorf("the line cost %d times its size", times)
	}
	testkit.Same(t, "the event is marked", out.Reports[0].Event.Cut, true)
}
