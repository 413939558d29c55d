package main

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/home"
)

// reinsUp is a hub and a host in one process, with the settings that they ship with.
type reinsUp struct{ *scratch }

func (r reinsUp) launch() (string, error) {
	return "/healthz", r.spawn(r.reins, "up", "--listen", r.address)
}

func (r reinsUp) connect(ctx context.Context) error {
	login, err := home.Dir(filepath.Join(r.home, ".reins")).ReadLogin()
	if err != nil {
		return err
	}
	r.client.token = login.Token
	return until(ctx, 50*time.Millisecond, func() error {
		var hosts api.Page[api.Host]
		if err := r.client.call(ctx, "/api/v1/hosts", nil, &hosts); err != nil {
			return err
		}
		if len(hosts.Items) == 0 || !hosts.Items[0].Online || len(hosts.Items[0].Agents) == 0 {
			return errors.New("no host with an agent is online")
		}
		return nil
	})
}

func (r reinsUp) newSession(ctx context.Context) (string, error) {
	var session api.Session
	err := r.client.call(ctx, "/api/v1/sessions", api.NewSession{Cwd: r.work}, &session)
	return session.ID, err
}

func (r reinsUp) send(ctx context.Context, session, prompt string) error {
	return r.client.call(ctx, "/api/v1/sessions/"+session+"/prompts", api.NewPrompt{Text: prompt}, nil)
}

func (reinsUp) events(session string) (path, mark string) {
	return "/api/v1/sessions/" + session + "/events", `"kind":"message"`
}
