package claude

// Backlog finds where a transcript goes on past a session's log. The log has every
// turn that a prompt of reins' began, and all else up to its tip.
type Backlog struct {
	Tip string

	From    int64 // the place of the first entry that the log lacks, if Entries > 0
	Entries int
	Turns   int // that those begin

	known bool // the log has an earlier entry; else nobody can tell what it lacks
	ours  bool // the turn so far is one of reins'
}

// Take takes the next entry, with its place.
func (b *Backlog) Take(e *Entry, at int64) {
	if e.Opens {
		b.ours = FromReins(e.ID)
	}
	switch {
	case e.ID == "":
	case b.ours || e.ID == b.Tip:
		b.known, b.Entries, b.Turns = true, 0, 0
	case b.known:
		b.Entries++
		if b.Entries == 1 {
			b.From = at
		}
		if e.Opens {
			b.Turns++
		}
	}
}
