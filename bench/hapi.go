package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/reins/reins/internal/base/ids"
)

// hapiVersion is the pinned release of HAPI. The Makefile reads it here.
const hapiVersion = "0.30.7"

// hapi is HAPI's hub and runner.
type hapi struct {
	*scratch
	secret, machine string
}

func (l *lab) hapiBinary() string {
	return filepath.Join(l.root, ".tools", "hapi-"+hapiVersion, "bin", "hapi")
}

func (l *lab) needHAPI() error {
	if _, err := os.Stat(l.hapiBinary()); err != nil {
		return errors.New("HAPI " + hapiVersion + " is not installed: run make bench")
	}
	return nil
}

func newHAPI(s *scratch) product {
	h := &hapi{scratch: s, secret: ids.Secret()}
	host, port, _ := net.SplitHostPort(s.address) // a listener's own
	s.env = append(s.env,
		"HAPI_LISTEN_HOST="+host, "HAPI_LISTEN_PORT="+port, "HAPI_API_URL="+s.client.url,
		"CLI_API_TOKEN="+h.secret, "HAPI_CLAUDE_PATH="+s.agent,
		"HAPI_IOS_PUSH=off", "HAPI_ANDROID_PUSH=off", "HAPI_PUSH_RELAY_URL="+s.sink.URL,
	)
	return h
}

func (h *hapi) launch() (string, error) {
	return "/health", h.spawn(h.hapiBinary(), "hub", "--no-relay")
}

func (h *hapi) connect(ctx context.Context) error {
	var login struct{ Token string }
	if err := h.client.call(ctx, "/api/auth", map[string]string{"accessToken": h.secret}, &login); err != nil {
		return err
	}
	h.client.token = login.Token
	if err := h.spawn(h.hapiBinary(), "runner", "start-sync"); err != nil {
		return err
	}
	return until(ctx, 50*time.Millisecond, func() error {
		var online struct{ Machines []struct{ ID string } }
		if err := h.client.call(ctx, "/api/machines", nil, &online); err != nil {
			return err
		}
		if len(online.Machines) == 0 {
			return errors.New("no runner is online")
		}
		h.machine = online.Machines[0].ID
		return nil
	})
}

func (h *hapi) newSession(ctx context.Context) (string, error) {
	var spawned struct{ SessionID, Message string }
	if err := h.client.call(ctx, "/api/machines/"+h.machine+"/spawn", map[string]string{"directory": h.work, "agent": "claude"}, &spawned); err != nil {
		return "", err
	}
	if spawned.SessionID == "" {
		return "", fmt.Errorf("spawn: %s", spawned.Message)
	}
	// Until then, it refuses prompts.
	return spawned.SessionID, until(ctx, 50*time.Millisecond, func() error {
		var reply struct{ Session struct{ Active bool } }
		if err := h.client.call(ctx, "/api/sessions/"+spawned.SessionID, nil, &reply); err != nil {
			return err
		}
		if !reply.Session.Active {
			return errors.New("the session is not active")
		}
		return nil
	})
}

func (h *hapi) send(ctx context.Context, session, prompt string) error {
	return h.client.call(ctx, "/api/sessions/"+session+"/messages", map[string]string{"text": prompt}, nil)
}

func (*hapi) events(session string) (path, mark string) {
	return "/api/events?sessionId=" + session, `"message-received"`
}
