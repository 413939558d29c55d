package ledger

import (
	"cmp"
	"errors"
	"slices"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
)

// Hosts pairs, admits, configures and revokes hosts, and audits what people have them do.
type Hosts struct{ Store *store.Store }

// CreatePairCode returns a code with which one host may join.
func (l Hosts) CreatePairCode(c Caller) (api.PairCode, error) {
	code := api.PairCode{Code: ids.Secret()[:20], ExpiresAt: Now().Add(codeLife)}
	return code, writeOnce(l.Store, request{Caller: c, operation: "pair-code"}, func(tx *store.Tx) (string, error) {
		tx.AddCode(code.Code, purposePair, store.Code{Token: c.Token.ID, By: c.actor()}, code.ExpiresAt)
		record(tx, c.actor(), api.AuditRow{Kind: api.AuditPairing, Action: "invite"}, accessInput{})
		return "a code", nil
	})
}

// Pair spends a code on a new host, or on a new credential for one that shows who it is.
func (l Hosts) Pair(req link.PairRequest) (link.Pairing, error) {
	id := ids.New()
	pairing := link.Pairing{HostID: id, Credential: "p1." + id + "." + ids.Secret()}
	err := l.Store.Write(func(tx *store.Tx) error {
		code, minter, err := spend(tx, req.Code, purposePair)
		if errors.Is(err, store.ErrNotFound) || err == nil && !minter.Role.Can(api.RoleAdmin) {
			return problem.New(api.CodeUnauthorized, "The pairing code is wrong, used or expired. Mint another with `reins pair`.")
		} else if err != nil {
			return err
		}
		if known, err := HostOfGeneration(tx.Reader, req.Generation); err != nil {
			return err
		} else if known != nil {
			pairing = link.Pairing{HostID: known.ID, Credential: "p1." + known.ID + "." + ids.Secret()}
			tx.ReplaceCredential(known.ID, pairing.Credential)
			record(tx, code.By, api.AuditRow{Kind: api.AuditPairing, Action: "pair", Host: known.ID, Subject: known.ID},
				accessInput{Name: known.Name})
			return nil
		}
		host := api.Host{
			ID: id, Name: cmp.Or(Name(req.Name), id), Agents: []string{}, Roots: []string{},
			Plain: !slices.Contains(req.Capabilities, link.Capability),
		}
		tx.AddHost(&store.Host{Host: host}, pairing.Credential)
		record(tx, code.By, api.AuditRow{Kind: api.AuditPairing, Action: "pair", Host: id, Subject: id}, accessInput{Name: host.Name})
		return nil
	})
	return pairing, err
}

// Held is the refusal of a host that a restore has held off, and of work for it.
func Held(host *store.Host) error {
	return problem.New(api.CodeHostHeld,
		"The host %s is held off, as a restore could not tell whether it was revoked. "+
			"An admin lets it back in with `reins hosts admit %s`.", host.Name, host.ID)
}

// AdmitHost lets a host that is held off connect again, and returns its id.
func (l Hosts) AdmitHost(c Caller, asked, id string) (string, error) {
	return write(l.Store, request{Caller: c, operation: "admit-host", target: asked}, func(tx *store.Tx) (string, error) {
		host, err := tx.Host(id)
		switch {
		case err != nil:
			return "", err
		case host.RevokedAt != nil:
			return "", Revoked(host)
		case host.Held:
			host.Held = false
			tx.SaveHost(host)
			record(tx, c.actor(), api.AuditRow{Kind: api.AuditPairing, Action: "admit", Host: id, Subject: id}, accessInput{Name: host.Name})
		}
		return id, nil
	})
}

// Configured records a change that a host has taken.
func (l Hosts) Configured(c Caller, id string, set map[string]string, now api.HostSettings) error {
	return l.Store.Write(func(tx *store.Tx) error {
		host, err := tx.Host(id)
		if err != nil {
			return err
		}
		host.Settings = now
		dialectOfHost(host).Configured(host)
		tx.SaveHost(host)
		record(tx, c.actor(), api.AuditRow{Kind: api.AuditPairing, Action: "configure", Host: id, Subject: id},
			accessInput{Name: host.Name, Set: set})
		return nil
	})
}

// Revoked is the refusal of work for a host that is no longer the hub's.
func Revoked(host *store.Host) error {
	return problem.New(api.CodeHostRevoked,
		"The host %s was revoked. If it joins again, `reins import` brings its conversations back.", host.Name)
}

// RevokeHost ends a host's credential and its runs, and returns its id. Its sessions stay, to be read.
func (l Hosts) RevokeHost(c Caller, asked, id string) (string, error) {
	return write(l.Store, request{Caller: c, operation: "revoke-host", target: asked}, func(tx *store.Tx) (string, error) {
		host, err := tx.Host(id)
		if err != nil || host.RevokedAt != nil {
			return id, err
		}
		runs, err := tx.LiveRuns(id)
		if err != nil {
			return "", err
		}
		why := c.Name() + " revoked the host " + host.Name + "."
		for _, run := range runs {
			if err := cutOff(tx, run, why); err != nil {
				return "", err
			}
		}
		tx.Fail(expel(tx, id, why))
		host.RevokedAt, host.Held = new(Now()), false
		if host.Online {
			host.LastSeen = host.RevokedAt
		}
		tx.SaveHost(host)
		record(tx, c.actor(), api.AuditRow{Kind: api.AuditPairing, Action: "revoke", Host: id, Subject: id}, accessInput{Name: host.Name})
		return id, nil
	})
}

// cutOff ends a run so that none follows it.
func cutOff(tx *store.Tx, run *store.Run, why string) error {
	s, err := tx.Session(run.Session)
	if errors.Is(err, store.ErrNotFound) {
		run.Ended = true
		tx.SaveRun(run)
		return nil
	} else if err != nil {
		return err
	}
	e := NewEdit(tx, s, run)
	e.life.cutOff(&api.Failure{Code: api.CodeHostRevoked, Message: why})
	e.Save()
	return nil
}
