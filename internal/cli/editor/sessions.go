package editor

import (
	"cmp"
	"context"
	"path"
	"slices"

	"github.com/reins/reins/api"
)

var modeNames = map[string]string{
	api.ModeDefault: "Default", api.ModeAcceptEdits: "Accept edits", api.ModePlan: "Plan", api.ModeBypass: "Bypass permissions",
}

func (s *server) session(id string) (api.Session, error) {
	return retryWhileAway(s.ctx, s, func(api.WriteOption) (api.Session, error) { return s.hub.Session(s.ctx, id) })
}

func (s *server) create(p params, reply replier) (err error) {
	var session api.Session
	if s.Join != "" {
		session, err = s.session(s.Join)
	} else {
		req := s.New
		req.Cwd = cmp.Or(req.Cwd, p.Cwd)
		session, err = retryWhileAway(s.ctx, s, func(key api.WriteOption) (api.Session, error) { return s.hub.CreateSession(s.ctx, req, key) })
	}
	if err != nil {
		return err
	}
	t := s.newThread(session.ID, session, p.Cwd)
	if s.Join == "" {
		s.stateMu.Lock()
		s.created = append(s.created, session.ID)
		s.stateMu.Unlock()
	}
	// The editor does not know the id before the reply, so even a joined session's past follows it.
	t.open(0, func() {
		reply(object{"sessionId": session.ID, "modes": modes(session)}, nil)
		if c := session.Capabilities; c != nil && c.Gate != api.GateFull {
			t.out.note("The gate does not see all that " + c.Title + " does. " + c.GateMisses)
		}
		if len(p.Servers) > 0 {
			t.out.note("The editor's MCP servers are not passed on. The agent uses those set up on its host.")
		}
	})
	return nil
}

// reopen starts no agent: a prompt resumes a session that has ended.
func (s *server) reopen(p params, replay bool, reply replier) error {
	session, err := s.session(p.SessionID)
	if err != nil {
		return err
	}
	t, after := s.newThread(p.SessionID, session, p.Cwd), session.LastSeq
	if replay {
		after = 0
		_, err = retryWhileAway(s.ctx, s, func(api.WriteOption) (int64, error) {
			for e, err := range s.hub.Events(s.ctx, session.ID, api.EventQuery{After: after}) {
				if err != nil {
					return after, err
				}
				t.event(e)
				after = e.Seq
			}
			return after, nil
		})
	} else {
		var asks []api.Ask
		asks, err = retryWhileAway(s.ctx, s, func(api.WriteOption) ([]api.Ask, error) {
			return s.hub.Asks(s.ctx, api.AskQuery{Session: session.ID})
		})
		for _, ask := range asks {
			t.asks.track(ask)
		}
	}
	if err != nil {
		t.stop()
		return err
	}
	t.open(after, func() { reply(object{"modes": modes(session)}, nil) })
	return nil
}

func (s *server) list(p params, reply replier) error {
	sessions, err := retryWhileAway(s.ctx, s,
		func(api.WriteOption) ([]api.Session, error) { return s.hub.Sessions(s.ctx, api.SessionQuery{}) })
	if err != nil {
		return err
	}
	infos := []object{}
	for _, session := range sessions {
		if p.Cwd == "" || path.Clean(cmp.Or(s.New.Cwd, p.Cwd)) == session.Cwd {
			infos = append(infos, object{
				"sessionId": session.ID, "cwd": cmp.Or(p.Cwd, session.Cwd), "title": session.Title, "updatedAt": session.UpdatedAt,
			})
		}
	}
	reply(object{"sessions": infos}, nil)
	return nil
}

// wantedMode is the one that the session has, or is about to.
func wantedMode(s api.Session) string {
	return cmp.Or(cmp.Or(s.Pending, &api.Settings{}).Mode, s.Mode)
}

func modes(s api.Session) object {
	var offered []string
	if s.Capabilities != nil {
		offered = s.Capabilities.Modes
	}
	if !slices.Contains(offered, wantedMode(s)) {
		offered = append(slices.Clone(offered), wantedMode(s))
	}
	var list []object
	for _, id := range offered {
		list = append(list, object{"id": id, "name": cmp.Or(modeNames[id], id)})
	}
	return object{"currentModeId": wantedMode(s), "availableModes": list}
}

// setMode returns once the hub has the change. If the agent refuses it, the editor's mode is set back.
func (t *thread) setMode(p params, reply replier) error {
	if p.ModeID == "" {
		return rpcErrorf(codeBadParams, "modeId is missing.")
	}
	session, err := retryWhileAway(t.ctx, t.s, func(key api.WriteOption) (api.Session, error) {
		return t.s.hub.UpdateSession(t.ctx, t.id, api.SessionUpdate{Settings: api.Settings{Mode: p.ModeID}}, key)
	})
	if err == nil {
		t.mode, t.modeSeq = p.ModeID, session.LastSeq
		reply(object{}, nil)
	}
	return err
}

// removeUnused deletes the sessions that were made for threads in which nobody ever wrote. Each holds an idle agent.
func (s *server) removeUnused() {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.ctx), cleanupTimeout)
	defer cancel()
	for _, id := range s.created {
		if prompts, err := s.hub.Prompts(ctx, id, api.PromptQuery{}); err == nil && len(prompts) == 0 {
			// It may still be starting. Only an admin may delete; if all of this fails, `reins ls` shows it.
			if s.hub.RemoveSession(ctx, id, api.RemoveOptions{Force: true}) != nil {
				_, _ = s.hub.Stop(ctx, id)
				_, _ = s.hub.UpdateSession(ctx, id, api.SessionUpdate{Archived: new(true)})
			}
		}
	}
}
