package claude

import (
	"fmt"
	"slices"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/text"
)

// Turns follows a transcript's turns in order to notice those that are undone. A rewind deletes
// nothing from the file: the next entry only names the same parent as the first prompt that was taken back.
type Turns struct {
	kept  []keptTurn
	after map[string]int // a turn's place, by its prompt's parent
}

type keptTurn struct{ id, parent, topic string }

// Take adds a notice if an entry shows that turns were undone. It must get every entry, told or not.
func (t *Turns) Take(e *Entry, out *agent.Output) {
	parent := text.Head(string(e.Parent), 100)
	if e.UUID == "" || parent == "" || e.Sidechain || parent == "null" && e.Type != "user" { // a compaction starts a chain of its own
		return
	}
	if i, ok := t.after[parent]; ok && t.kept[i].id == e.ID { // it has been written again
		return
	} else if ok && !slices.ContainsFunc(e.blocks, func(c content) bool { return c.Type == "tool_result" }) {
		t.undo(i, e, out)
	}
	if e.Opens {
		if t.after == nil {
			t.after = map[string]int{}
		}
		t.after[parent] = len(t.kept)
		t.kept = append(t.kept, keptTurn{e.ID, parent, text.Line(e.Prompt, 60)})
	}
}

func (t *Turns) undo(from int, e *Entry, out *agent.Output) {
	undone, which := t.kept[from:], "the last turn"
	if len(undone) > 1 {
		which = fmt.Sprintf("the last %d turns", len(undone))
	}
	now := out.Now
	out.Now, _ = time.Parse(time.RFC3339, e.At) // without one, the hub's time stands
	out.Notice(api.LevelWarning, "conversation_rewound",
		fmt.Sprintf("The conversation was rewound: the agent no longer remembers %s, from “%s”.", which, undone[0].topic))
	out.Now = now
	for _, turn := range undone {
		delete(t.after, turn.parent)
	}
	t.kept = t.kept[:from]
}
