package claude

import (
	"slices"
	"strings"
)

// Split notices that another Claude Code has branched off before the end of the last turn that reins ran.
// Each process then goes on from its own last entry, and a resume reads only one of the branches.
type Split struct {
	Tip string // the last entry that the log has

	steps    map[string]step // of the entries that follow from that turn's prompt
	strays   map[string]bool // the entries of branches that reins has left behind, which a resume may choose again
	own      int             // steps of that turn so far
	tipAt    int             // the step that Tip is
	branchAt int             // the earliest that another's prompt follows
	prompt   string          // that one
}

// step is the last one of reins' turn that an entry is, or follows from.
type step struct {
	at      int
	foreign bool // another's prompt lies between
}

// Take takes the next entry, told or not.
func (s *Split) Take(e *Entry) {
	if _, again := s.steps[e.UUID]; again || e.UUID == "" || e.Sidechain {
		return
	}
	parent := strings.Trim(string(e.Parent), `"`)
	from, follows := s.steps[parent]
	switch {
	case e.Opens && FromReins(e.ID):
		s.begin(follows && !from.foreign)
		from = step{}
	case s.strays[parent]:
		s.strays[e.UUID] = true
		if e.Opens {
			s.branch(0, e)
		}
		return
	case !follows:
		return
	case e.Opens && !from.foreign:
		from.foreign = true
		s.branch(from.at, e)
	}
	// What follows the tip is no step, as a resume adds a reply of its own. But parallel calls return in any order.
	result := slices.ContainsFunc(e.blocks, func(c content) bool { return c.Type == "tool_result" })
	if !from.foreign && (s.tipAt == 0 || result) {
		s.own++
		from.at = s.own
		if e.ID == s.Tip {
			s.tipAt = from.at
		}
	}
	s.steps[e.UUID] = from
}

// begin starts on the next turn of reins', which may go on from the last one and pass the others' by.
func (s *Split) begin(passesBy bool) {
	if s.strays == nil {
		s.strays = map[string]bool{}
	}
	for id, other := range s.steps {
		if other.foreign && passesBy {
			s.strays[id] = true
		}
	}
	*s = Split{Tip: s.Tip, strays: s.strays, steps: map[string]step{}}
}

func (s *Split) branch(at int, e *Entry) {
	if s.prompt == "" || at < s.branchAt {
		s.branchAt, s.prompt = at, e.ID
	}
}

// Prompt returns the id of the prompt that has branched off, or "".
func (s *Split) Prompt() string {
	if s.branchAt < s.tipAt {
		return s.prompt
	}
	return ""
}
