package ledger

import (
	"errors"
	"strconv"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/hub/store"
)

const (
	purposeLink   = "preview link"
	purposeCookie = "preview cookie"

	previewLinkLife   = 10 * time.Minute
	previewCookieLife = 24 * time.Hour
)

// Previews says who may reach the servers that sessions run.
type Previews struct{ Store *store.Store }

type previewInput struct {
	Port int `json:"port"`
}

func (in previewInput) summary() string { return "port " + strconv.Itoa(in.Port) }

// maxPorts bounds those in a session's row.
const maxPorts = 20

// backgroundOf returns a host's summary as a session shows it.
func backgroundOf(reported api.Background) *api.Background {
	if reported.Commands <= 0 {
		return nil
	}
	return &api.Background{Commands: reported.Commands, Ports: reported.Ports[:min(len(reported.Ports), maxPorts)]}
}

// MayPreview refuses a guest the server of an agent that they may not steer. A request can make a development server run anything.
func (l Previews) MayPreview(c Caller, s *store.Session) error {
	if !c.IsGuest() {
		return nil
	}
	return ClosedToGuests(l.Store.Reader, s)
}

// CreateLink returns the one-time code of a link.
func (l Previews) CreateLink(c Caller, session string, port int) (code string, pass store.Pass, err error) {
	code = ids.Secret()
	pass = store.Pass{Token: c.Token.ID, Role: c.Token.Role, Session: session, Port: port, Until: Now().Add(previewLinkLife)}
	_, err = changeSession(l.Store, request{Caller: Caller{Token: c.Token}, target: session}, func(e *Edit) error {
		e.quiet = true
		if err := e.steeredBy(c); err != nil {
			return err
		}
		e.tx.AddPass(code, purposeLink, pass)
		record(e.tx, c.actor(), api.AuditRow{Kind: api.AuditPreview, Action: "open", Host: e.s.Host, Session: session}, previewInput{port})
		return nil
	})
	return code, pass, err
}

// SpendLink turns a link's code into a cookie's secret, if its pass fits. It fails with [store.ErrNotFound] for any code that is no good.
func (l Previews) SpendLink(code string, fits func(*store.Pass) bool) (secret string, pass *store.Pass, err error) {
	if _, err := l.Store.Pass(code, purposeLink); err != nil { // so that a stranger causes no write
		return "", nil, err
	}
	secret = ids.Secret()
	err = l.Store.Write(func(tx *store.Tx) error {
		if pass, err = tx.Pass(code, purposeLink); err != nil {
			return err
		} else if !fits(pass) {
			return store.ErrNotFound
		}
		tx.RemovePass(code)
		pass.Until = Now().Add(previewCookieLife)
		tx.AddPass(secret, purposeCookie, *pass)
		return nil
	})
	return secret, pass, err
}

// Visit is a cookie's pass, with the token and the session as they are now.
type Visit struct {
	store.Pass
	By api.Token
	To *store.Session
}

// Check fails with [store.ErrNotFound] unless a cookie's secret still lets its browser in.
func (l Previews) Check(secret string) (Visit, error) {
	pass, err := l.Store.Pass(secret, purposeCookie)
	if err != nil {
		return Visit{}, err
	}
	token, err := l.Store.LiveToken(pass.Token)
	if err != nil {
		return Visit{}, err
	}
	s, err := l.Store.Session(pass.Session)
	if err == nil {
		err = l.MayPreview(Caller{Token: token.Token}, s)
	}
	if errors.As(err, new(*api.Problem)) || token.Role != pass.Role {
		err = store.ErrNotFound
	}
	return Visit{*pass, token.Token, s}, err
}
