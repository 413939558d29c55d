package ledger

import (
	"cmp"
	"errors"
	"slices"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/mesh"
)

// The bounds on what one session may spawn.
const (
	maxLiveChildren = 4
	maxChildren     = 16 // in all its life
	maxDepth        = 2  // its children's children may not
)

// modeRanks orders the modes whose meaning is known, the strictest first.
var modeRanks = []string{api.ModePlan, api.ModeDefault, api.ModeAcceptEdits, api.ModeBypass}

func within(mode, own string) bool {
	rank, limit := slices.Index(modeRanks, mode), slices.Index(modeRanks, own)
	if own == "auto" { // it lets edits through, and more that cannot be known
		limit = slices.Index(modeRanks, api.ModeAcceptEdits)
	}
	return mode == own || rank >= 0 && rank <= max(limit, 0)
}

// ChildOf returns the session that a spawn asks for: on the parent's host, in its repository and its space.
func ChildOf(parent *store.Session, r mesh.Request) (api.NewSession, error) {
	child := api.NewSession{
		Host: parent.Host, Agent: cmp.Or(r.Agent, parent.Agent), Cwd: parent.Cwd, Worktree: cmp.Or(r.Worktree, parent.Worktree),
		Settings: api.Settings{Model: r.Settings.Model, Mode: cmp.Or(r.Settings.Mode, parent.Mode)}, AskTimeoutMS: parent.AskTimeoutMS,
		Mesh: &r.Member, Confinement: parent.Lasting(), Limits: parent.Limits, KeepGoing: parent.KeepGoing,
	}
	child.Mesh.Space = parent.Mesh.Space
	if child.Agent == parent.Agent {
		child.Model = cmp.Or(child.Model, parent.Model)
	}
	switch {
	case !parent.Mesh.CanSpawn:
		return child, problem.New(api.CodeForbidden, "You may not spawn. Your owner allows that with --can-spawn.")
	case r.Member.CanSpawn && parent.Member.Depth+1 >= maxDepth:
		return child, problem.New(api.CodeForbidden, "Agents spawn %d levels deep at most, so a child of yours may not.", maxDepth)
	case !within(child.Mode, parent.Mode):
		return child, problem.New(api.CodeForbidden, "Your mode is %s, and a child's cannot be looser.", parent.Mode)
	case (r.MustBePriced || parent.Budget().DollarsOnly()) && (child.Agent != parent.Agent || child.Model != parent.Model):
		return child, problem.New(api.CodeForbidden,
			"You are under a budget in dollars, which may not be able to count another agent or model. Leave both out.")
	}
	return child, checkSettings(child.Settings)
}

// Spawn starts a member's child, and returns its id. Its task reaches it as a peer's message, never as a prompt.
func (l Mesh) Spawn(parent *store.Session, r mesh.Request, at Placement) (string, error) {
	c := agentCaller(parent, r.Key)
	return write(l.Store, request{Caller: c, operation: "spawn", body: r}, func(tx *store.Tx) (string, error) {
		p, err := Open(tx, parent.ID)
		if err != nil {
			return "", err
		} else if p.s.Mesh == nil {
			return "", ErrNoMember
		}
		req, err := ChildOf(p.s, r) // as the parent is now
		if err = cmp.Or(err, p.member.roomForChild(), p.member.mayName(r.Member)); err != nil {
			return "", err
		}
		e, err := newSession(tx, req, at, Starter{Guest: p.s.Guest})
		if err != nil {
			return "", err
		}
		inherit(e.s, p.s)
		// It starts with what the parent and its children have left of the parent's budget.
		e.s.Member.Parent, e.s.Member.Depth, e.s.Counted = p.s.ID, p.s.Member.Depth+1, p.s.Counted.Plus(p.member.usedByChildren())
		e.s.WorkedMS = p.s.WorkedMS
		e.s.WorktreeOf = cmp.Or(p.s.WorktreeOf, e.s.WorktreeOf)
		if _, err := e.begin(c, api.NewPrompt{}); err != nil {
			return "", err
		}
		p.s.Member.Children = append(p.s.Member.Children, e.s.ID)
		if _, err = l.send(p, e.s.Mesh.Name, r.Text); err == nil && p.s.Member.Told {
			return "", problem.New(api.CodeForbidden,
				"Its task would wake nobody, as a limit on talk between agents is reached. Tell your owner.")
		}
		p.Save()
		return e.s.ID, err
	})
}

// mayName keeps an agent from taking a stopped member's name, and with it that one's mail and place.
func (mb membership) mayName(child api.Join) error {
	child.Space = mb.s.Mesh.Space
	j, before, err := CheckJoin(mb.tx.Reader, child)
	if before != nil && before.Member.Parent != mb.s.ID {
		return problem.New(api.CodeNameTaken, "%s is a member that has stopped. Choose another name.", j.Name)
	}
	return err
}

// usedByChildren includes their children.
func (mb membership) usedByChildren() (used api.Usage) {
	for _, id := range mb.s.Member.Children {
		if child, err := Open(mb.tx, id); mb.found(err) {
			used = used.Plus(child.s.Usage).Plus(child.member.usedByChildren())
		}
	}
	return used
}

func (mb membership) roomForChild() error {
	live := 0
	for _, id := range mb.s.Member.Children {
		if child, err := Open(mb.tx, id); mb.found(err) && (child.live() || child.busy()) {
			live++
		}
	}
	if live >= maxLiveChildren || len(mb.s.Member.Children) >= maxChildren {
		return problem.New(api.CodeForbidden,
			"You may have %d children at a time and %d in all. Stop one, or do the work yourself.", maxLiveChildren, maxChildren)
	}
	return nil
}

// Child returns the member with a name, if it is this one's child.
func (l Mesh) Child(parent *store.Session, name string) (*store.Session, error) {
	child, err := l.Store.Member(parent.Mesh.Space, mesh.Tidy(name))
	if errors.Is(err, store.ErrNotFound) || err == nil && child.Member.Parent != parent.ID {
		return nil, problem.New(api.CodeForbidden, "You have spawned no agent called %s.", mesh.Label(name))
	}
	return child, err
}

// StopChild stops one.
func (l Mesh) StopChild(parent, child *store.Session) error {
	c := agentCaller(parent, "")
	c.Key = ""
	_, err := Sessions{l.Store}.Stop(c, child.ID)
	return err
}

// LastWords returns what a session's agent said last, among its latest events.
func (l Mesh) LastWords(s *store.Session) (string, error) {
	const latest = 20
	events, _, err := l.Store.Events(s.ID, max(0, s.LastSeq-latest), latest, false)
	for _, stored := range slices.Backward(events) {
		if ev, err := stored.Decode(); err == nil && ev.Kind == api.EventMessage && ev.Parent == "" {
			return ev.Text, nil
		}
	}
	return s.LastMessage, err
}
