package ledger

import (
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
)

// A guest is a person who is no admin. A guarded host holds the hub's database or an admin's login, so an agent that runs
// there outside a sandbox could make them one. No word or approval of a guest's reaches such an agent, directly or by the mesh.

// IsGuest is false for the hub itself and for an agent, which have no token.
func (c Caller) IsGuest() bool { return c.Token.ID != "" && !c.Token.Role.Can(api.RoleAdmin) }

func guarded(host *store.Host) bool { return host.Sandbox != nil && host.Sandbox.Guarded }

func sandboxRequired(host *store.Host, what, remedy string) error {
	return problem.New(api.CodeSandboxRequired,
		"The host %s holds the hub's database or an admin's login, so only an admin may %s. %s "+
			`Its owner can lift this with "unconfined" in allow under [host] in its config.toml.`, host.Name, what, remedy)
}

// ClosedToGuests refuses a session whose agent no guest may influence.
func ClosedToGuests(db store.Reader, s *store.Session) error {
	if s.Sandboxed {
		return nil
	}
	host, err := db.Host(s.Host)
	if err != nil || !guarded(host) {
		return err
	}
	return sandboxRequired(host, "steer session "+s.ID+", which is not sandboxed", "Fork it, which puts the copy in a sandbox, or ask an admin.")
}

// steeredBy comes before anything of a caller's is given to the session's agent.
func (rw *rows) steeredBy(c Caller) error {
	if !c.IsGuest() {
		return nil
	}
	rw.s.Steered = true
	return ClosedToGuests(rw.tx.Reader, rw.s)
}

// answeredBy is steeredBy for an answer. Anyone may say no.
func (rw *rows) answeredBy(c Caller, ask *api.Ask, a api.Answer) error {
	if a.Decision == api.Deny && a.Message == "" {
		return nil
	}
	if err := rw.steeredBy(c); err != nil || !c.IsGuest() || a.Decision == api.Deny || !ask.LeavesSandbox() {
		return err
	}
	host, err := rw.tx.Host(rw.s.Host)
	if err != nil || !guarded(host) {
		return err
	}
	return sandboxRequired(host, "allow a command outside the sandbox, or a connection to an address that may be private", "Deny it, or ask an admin.")
}

// MayType refuses a guest's raw keystrokes on a guarded host. A pane is outside any sandbox, and a key such as Ctrl-Z may get to its shell.
func (l Keystrokes) MayType(c Caller, s *store.Session) error {
	if !c.IsGuest() {
		return nil
	}
	host, err := l.Store.Host(s.Host)
	if err != nil || !guarded(host) {
		return err
	}
	return sandboxRequired(host, "type raw keystrokes there", "A sandboxed session still takes prompts and answers.")
}

// refuses says why a member may not have a message, or returns nil.
func refuses(db store.Reader, member *store.Session, m *store.Message) error {
	if !m.Steered {
		return nil
	}
	return ClosedToGuests(db, member)
}

// mayRead is [refuses] for a caller that tells nobody why.
func mayRead(tx *store.Tx, member *store.Session, m *store.Message) bool {
	err := refuses(tx.Reader, member, m)
	if !errors.As(err, new(*api.Problem)) {
		tx.Fail(err)
	}
	return err == nil
}

// Hears reports whether a member may read another's own words outside a message, and notes that it has.
func (l Mesh) Hears(member *store.Session, others ...*store.Session) (bool, error) {
	if !slices.ContainsFunc(others, func(s *store.Session) bool { return s.Steered && s.ID != member.ID }) {
		return true, nil
	}
	if err := ClosedToGuests(l.Store.Reader, member); errors.As(err, new(*api.Problem)) {
		return false, nil
	} else if err != nil || member.Steered {
		return err == nil, err
	}
	_, err := changeSession(l.Store, request{target: member.ID}, func(e *Edit) error {
		e.quiet, e.s.Steered = true, true
		return nil
	})
	return err == nil, err
}

const maxLogins = 8 // of a host's description

// noteSandbox takes a host's word on its sandbox and its logins. The caller saves the host.
func noteSandbox(tx *store.Tx, host *store.Host, sandbox *api.HostSandbox, logins [][]byte) {
	host.Sandbox, host.Logins = nil, nil
	if sandbox == nil {
		return
	}
	host.Sandbox = new(*sandbox)
	host.Sandbox.Why = sentence(printable(sandbox.Why, 1000))
	if sandbox.Guarded && len(logins) <= maxLogins {
		host.Logins = logins
	}
	weighLogins(tx, host)
}

// sentence lets a host's error stand between other sentences.
func sentence(s string) string {
	if s == "" {
		return ""
	}
	first, size := utf8.DecodeRuneInString(s)
	return string(unicode.ToUpper(first)) + strings.TrimSuffix(s[size:], ".") + "."
}

// weighLogins lifts the guard of a host that has only logins which are known here, and are no admin's. The caller saves the host.
func weighLogins(tx *store.Tx, host *store.Host) {
	if len(host.Logins) == 0 || host.Sandbox == nil {
		return
	}
	host.Sandbox.Guarded = slices.ContainsFunc(host.Logins, func(hash []byte) bool {
		token, err := tx.TokenByHash(hash)
		if !errors.Is(err, store.ErrNotFound) {
			tx.Fail(err)
		}
		return err != nil || token.Role.Can(api.RoleAdmin)
	})
}

// reweighLogins follows the change of a user's role.
func reweighLogins(tx *store.Tx) {
	hosts, err := tx.AllHosts()
	tx.Fail(err)
	for _, host := range hosts {
		was := guarded(host)
		if weighLogins(tx, host); guarded(host) != was {
			tx.SaveHost(host)
		}
	}
}
