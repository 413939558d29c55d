package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
)

// importedBy stands for the sender of a prompt from a transcript, which does not say who that was.
const importedBy = "imported"

// Imports adds transcripts to the log.
type Imports struct{ Store *store.Store }

// Mark is an entry of a transcript, without its content.
type Mark struct {
	ID        string
	FromReins bool // a prompt that reins sent
	Opens     bool // a prompt that starts a turn
	At        time.Time
}

// Transcript is a file that is being imported.
type Transcript struct {
	Host, Conversation string
	Cwd, Title, Topic  string
	Size               int64
	Marks              []Mark
	Agent              string // whose file it is
}

// Entry is what one entry of a transcript adds to a log.
type Entry struct {
	ID     string // empty for a remark about the file
	Events []api.Event
	Blobs  []string
}

// Plan says where a transcript goes.
type Plan struct {
	Session string // empty until there is one
	From    int    // the first of its marks that the log lacks
	run     string // the session's, when the plan was made
	aside   bool   // the session has all of it, and carries on another conversation
	blind   bool   // nobody can tell what the log lacks
}

// PlanImport finds the session that a transcript belongs to. The agent's ids for
// entries decide, and not the file's name: a resume may copy them into a new file.
func (l Imports) PlanImport(t *Transcript) (Plan, error) {
	host, err := l.Store.Host(t.Host)
	if err != nil {
		return Plan{}, err
	}
	sessions, err := l.Store.SessionsOn(t.Host)
	if err != nil {
		return Plan{}, err
	}
	for _, s := range sessions {
		if s.AgentSession != t.Conversation {
			continue
		}
		if !dialectOfHost(host).Abilities().KeepsPromptIDs && s.Run != s.Import.Run {
			return Plan{Session: s.ID, From: len(t.Marks), blind: true}, nil
		}
		from, err := l.firstNew(s, t.Marks)
		return Plan{Session: s.ID, From: from, run: s.Run}, err
	}
	holders, err := l.Store.Importers(t.Marks[len(t.Marks)-1].ID)
	if err != nil {
		return Plan{}, err
	}
	tips := map[string]*store.Session{}
	for _, s := range sessions {
		if slices.Contains(holders, s.ID) {
			return Plan{Session: s.ID, From: len(t.Marks), run: s.Run, aside: s.AgentSession != ""}, nil
		}
		if s.Import.Tip != "" && s.Import.Run == s.Run { // one that has gone on since has parted from the file
			tips[s.Import.Tip] = s
		}
	}
	for i, mark := range slices.Backward(t.Marks) {
		if s := tips[mark.ID]; s != nil {
			return Plan{Session: s.ID, From: i + 1, run: s.Run}, nil
		}
	}
	return Plan{}, nil
}

// firstNew returns the mark after the last that the log has: by an import, or from a turn that reins ran.
func (l Imports) firstNew(s *store.Session, marks []Mark) (int, error) {
	turn := len(marks) // the earliest that was begun elsewhere
	tip := 0           // the mark after the one that a run has named as its last
	for i, mark := range slices.Backward(marks) {
		if mark.ID == s.Import.Tip {
			tip = i + 1
		}
		if holders, err := l.Store.Importers(mark.ID); err != nil || slices.Contains(holders, s.ID) {
			return max(tip, i+1), err
		}
		if mark.Opens && s.Run != "" && mark.FromReins {
			return turn, nil
		} else if mark.Opens && tip > 0 {
			break
		} else if mark.Opens {
			turn = i
		}
	}
	if tip > 0 {
		return tip, nil
	}
	return l.firstAfterLog(s, marks)
}

// firstAfterLog goes by time, for a terminal's session from the first release, which kept no ids of entries.
func (l Imports) firstAfterLog(s *store.Session, marks []Mark) (int, error) {
	if s.Run == "" || s.Import.Tip != "" {
		return 0, nil
	}
	for before := s.LastSeq + 1; ; {
		page, err := l.Store.EventsBefore(s.ID, before, 100, false)
		if err != nil || len(page) == 0 {
			return 0, err
		}
		for _, stored := range page {
			ev, err := stored.Decode()
			before = stored.Seq
			if err != nil {
				return 0, err
			}
			if ev.Kind != api.EventMessage && ev.Tool == nil && (ev.Kind != api.EventPrompt || ev.Prompt.By != atTheTerminal) {
				continue
			}
			if i := slices.IndexFunc(marks, func(m Mark) bool { return m.Opens && m.At.After(ev.At) }); i >= 0 {
				return i, nil
			}
			return len(marks), nil
		}
	}
}

// Import adds the next entries of a transcript to its session, which it makes if
// the plan has none, and returns how many were new. An import that breaks off is taken up by the next.
func (l Imports) Import(c Caller, t *Transcript, plan *Plan, entries []Entry, last bool) (added int, err error) {
	if plan.blind {
		return 0, nil
	}
	id, err := write(l.Store, request{Caller: Caller{Token: c.Token}}, func(tx *store.Tx) (string, error) {
		e, err := openImport(tx, c, t, plan)
		if err != nil {
			return "", err
		}
		if err := e.steeredBy(c); err != nil {
			return "", err
		}
		s := e.s
		if plan.aside {
			s.Import.Earlier = withName(s.Import.Earlier, t.Conversation)
			tx.SaveSession(s)
			return s.ID, nil
		}
		if !e.run.Ended || s.Run != plan.run {
			return "", problem.New(api.CodeSessionBusy, "This carries on session %s, which is running. Stop it, and import again.", s.ID)
		}
		if s.AgentSession != "" && s.AgentSession != t.Conversation {
			s.Import.Earlier = withName(s.Import.Earlier, s.AgentSession)
		}
		s.AgentSession, s.Import.Run, s.Import.Size = t.Conversation, s.Run, 0
		for _, entry := range entries {
			if entry.ID != "" && !tx.AddEntry(s.ID, entry.ID) {
				continue
			}
			e.reports.recall(entry)
			if entry.ID != "" {
				added, s.Import.Tip = added+1, entry.ID
			}
		}
		if last {
			s.Import.Size = t.Size
		}
		e.quiet = added == 0
		if last && plan.From < len(t.Marks) {
			e.log(notice(api.LevelInfo, "imported", c.Name()+" imported the conversation up to here from Claude Code."))
			s.Archived = false
		}
		e.Save()
		return s.ID, nil
	})
	if err != nil {
		return 0, err
	}
	plan.Session = id
	return added, nil
}

func withName(names []string, name string) []string {
	if slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}

func openImport(tx *store.Tx, c Caller, t *Transcript, plan *Plan) (*Edit, error) {
	host, err := tx.Host(t.Host)
	switch {
	case err != nil:
		return nil, err
	case host.RevokedAt != nil:
		return nil, Revoked(host)
	case plan.Session != "":
		return Open(tx, plan.Session)
	}
	s := &store.Session{Stopped: true, Session: api.Session{
		Title: cmp.Or(text.Line(t.Title, titleLength), text.Line(t.Topic, autoTitleLength)),
		Agent: t.Agent, Host: t.Host, Cwd: t.Cwd, Settings: api.Settings{Mode: api.ModeDefault},
	}}
	if offered, ok := host.Capabilities[t.Agent]; ok {
		s.Capabilities = &offered
	}
	if err := confine(tx, s, api.Confinement{}, c.IsGuest()); err != nil {
		return nil, err
	}
	e := create(tx, s, store.Instructions{})
	s.State = api.StateEnded
	e.settings.recordMode(c.actor(), "", s.Mode)
	return e, nil
}
