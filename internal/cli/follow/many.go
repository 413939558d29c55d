package follow

import (
	"context"
	"fmt"
	"slices"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/ui"
)

// Settled reports whether a session has an [Outcome].
func Settled(s api.Session) bool {
	_, settled := Outcome(s)
	return settled
}

// UntilEnough keeps sessions up to date until so many of them are settled at once. It takes one stream, however many they are.
func (t *Tail) UntilEnough(ctx context.Context, sessions []api.Session, enough int) error {
	g := newGroup(sessions)
	if g.settled >= enough {
		return nil
	}
	for change, err := range t.hub.Watch(ctx, api.WatchOptions{Reconnect: t.Options(0).Reconnect}) {
		switch {
		case err != nil:
			return err
		case change.Kind == api.ChangeReady || change.Kind == api.ChangeReset: // the stream has nothing from before that
			if err := t.reload(ctx, g); err != nil {
				return err
			}
		case change.Session != nil:
			g.update(*change.Session)
		case g.places[change.Removed] != nil:
			return fmt.Errorf("%s: %w", change.Removed, api.ErrRemoved)
		}
		if g.settled >= enough {
			break
		}
	}
	return nil
}

func (t *Tail) reload(ctx context.Context, g *group) error {
	var offline []string
	for id := range g.places {
		s, err := outlasting(ctx, t, func() (api.Session, error) { return t.hub.Session(ctx, id) })
		if err != nil {
			return err
		}
		if g.update(s); !s.HostOnline && !Settled(s) && !slices.Contains(offline, s.Host) {
			offline = append(offline, s.Host)
			t.stdio.Notef("Host %s is offline; waiting for it.", ui.Line(s.HostName))
		}
	}
	return nil
}

// group is a list of sessions, in which one may stand twice.
type group struct {
	sessions []api.Session
	places   map[string][]int // by id
	settled  int
}

func newGroup(sessions []api.Session) *group {
	g := &group{sessions: sessions, places: map[string][]int{}}
	for i, s := range sessions {
		g.places[s.ID] = append(g.places[s.ID], i)
		if Settled(s) {
			g.settled++
		}
	}
	return g
}

func (g *group) update(s api.Session) {
	for _, i := range g.places[s.ID] {
		was := g.sessions[i]
		if s.LastSeq < was.LastSeq && s.RestoredAt == nil { // the stream is behind what was loaded
			return
		}
		if g.sessions[i] = s; Settled(s) && !Settled(was) {
			g.settled++
		} else if Settled(was) && !Settled(s) {
			g.settled--
		}
	}
}
