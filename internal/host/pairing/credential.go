// Package pairing holds the credential that ties a host to its hub, and makes the HTTP requests that carry it.
package pairing

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/link"
)

const (
	file    = "host.json"
	version = 1
)

// Credential is how a host reaches its hub. It can never answer an ask.
type Credential struct {
	Version    int    `json:"version"`
	Hub        string `json:"hub"`
	HostID     string `json:"host"`
	Credential string `json:"credential"`
	Local      bool   `json:"local,omitempty"` // the hub is the one in this home, wherever it listens today
	CodeHash   string `json:"code_hash"`

	// Of a controller that knows only protocol 9.
	ControllerURL string `json:"controller_url,omitempty"`
	DecisionURL   string `json:"decision_url,omitempty"`

	// As given when pairing, so that a bare `reins host` starts the same host.
	Name        string   `json:"name,omitempty"`
	Roots       []string `json:"roots,omitempty"`
	Labels      []string `json:"labels,omitempty"`
	MaxSessions int      `json:"max_sessions,omitempty"`
}

// PairedWith reports whether this is the credential that code was spent on.
func (c Credential) PairedWith(code string) bool { return c.CodeHash == hashOf(code) }

// Load returns the pairing of an earlier start, or [os.ErrNotExist].
func Load(dir home.Dir) (Credential, error) {
	var c Credential
	data, err := os.ReadFile(dir.Path(file))
	if err != nil {
		return c, err
	}
	if err := json.Unmarshal(data, &c); err != nil {
		return Credential{}, damaged(dir, err)
	}
	if c.Version > version {
		return c, fmt.Errorf("read %s: it is from a newer reins", dir.Path(file))
	}
	if c.Credential == "" || c.HostID == "" {
		return Credential{}, damaged(dir, errors.New("it has no credential"))
	}
	return c, nil
}

// Pair trades a one-time code for a credential, and keeps that with the other members of c.
// With the generation of the database of a host that has lost its credential, the hub gives that host the new one.
func Pair(ctx context.Context, dir home.Dir, code, generation string, c Credential) (Credential, error) {
	ctx, cancel := context.WithTimeout(ctx, link.HandshakeTimeout)
	defer cancel()
	body, err := json.Marshal(link.PairRequest{Code: code, Name: c.Name, Capabilities: []string{link.Capability}, Generation: generation})
	if err != nil {
		return Credential{}, err
	}
	var pairing link.Pairing
	at := c.Hub
	if u, err := url.Parse(WebAddress(at)); err == nil && WebAddress(at) != at { // a socket's path is no base path
		at = u.Scheme + "://" + u.Host
	}
	data, err := Credential{Hub: at}.Request(ctx, http.MethodPost, []string{link.PathPair}, bytes.NewReader(body))
	if err == nil {
		_ = json.Unmarshal(data, &pairing) // what cannot be read has no credential
		if secret, ok := strings.CutPrefix(pairing.Credential, "p1."+pairing.HostID+"."); !ok || secret == "" || pairing.HostID == "" {
			err = errors.New("that is neither a reins hub nor a controller of protocol 9")
		}
	}
	if err == nil && !slices.Contains(pairing.Capabilities, link.Capability) {
		c.ControllerURL = "ws" + strings.TrimPrefix(WebAddress(c.Hub), "http")
		if pairing.ControllerURL != "" && pairing.DecisionURL != "" {
			c.ControllerURL, c.DecisionURL = pairing.ControllerURL, pairing.DecisionURL
		}
	}
	if err != nil {
		return Credential{}, fmt.Errorf("pair with %s: %w", c.Hub, err)
	}
	c.Version, c.HostID, c.Credential, c.CodeHash = version, pairing.HostID, pairing.Credential, hashOf(code)
	if data, err = json.MarshalIndent(c, "", "  "); err != nil {
		return Credential{}, err
	}
	return c, dir.WriteFile(file, data)
}

// Self asks the hub how it sees this host, or fails with [ErrUnauthorized].
func (c Credential) Self(ctx context.Context) (self link.Self, err error) {
	c.Hub = WebAddress(c.Hub)
	data, err := c.Request(ctx, http.MethodGet, []string{link.PathSelf}, nil)
	if problem, ok := errors.AsType[*api.Problem](err); ok && problem.Status == http.StatusUnauthorized {
		return self, ErrUnauthorized
	} else if err != nil {
		return self, err
	}
	err = json.Unmarshal(data, &self)
	return self, err
}

// WebAddress returns an address with http for ws, and https for wss.
func WebAddress(address string) string {
	if rest, ok := strings.CutPrefix(address, "ws"); ok {
		return "http" + rest
	}
	return address
}

func damaged(dir home.Dir, err error) error {
	return &home.Damage{Path: dir.Path(file), Cause: err, Mend: "Leave it in place. If this machine runs the hub, `reins up` mends it. " +
		"Otherwise run `reins pair` on the hub, and here the command that it prints, with the --root and other flags of the first time. " +
		"The hub knows the host by its host.db, so it stays the same host."}
}

func hashOf(code string) string {
	sum := sha256.Sum256([]byte(code))
	return hex.EncodeToString(sum[:])
}
