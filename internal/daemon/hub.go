package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/sqldb"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/host/hostdb"
	"github.com/reins/reins/internal/host/pairing"
	"github.com/reins/reins/internal/hub"
	"github.com/reins/reins/internal/hub/backup"
)

// localHub is the hub of this process.
type localHub struct {
	doors
	hub    *hub.Hub
	client *api.Client
}

const (
	minProcs  = 4
	gcPercent = 400
)

// tuneRuntime keeps the Go runtime from holding up an answer on a busy hub.
func tuneRuntime(opts Options) {
	// While all of its processors are busy it looks at the network only every 10 ms.
	if os.Getenv("GOMAXPROCS") == "" && runtime.GOMAXPROCS(0) < minProcs {
		runtime.GOMAXPROCS(minProcs)
	}
	// A collection takes every core for as long as several answers would. Beside a host, the agents need the memory more.
	if os.Getenv("GOGC") == "" && !opts.Host {
		debug.SetGCPercent(gcPercent)
	}
}

func openHub(opts Options) (_ *localHub, err error) {
	db, err := Database(opts.Home, opts.Config.Hub.DB)
	if err = cmp.Or(err, backup.RefuseMoved(db)); err != nil {
		return nil, err
	}
	if err := refuseEmptied(opts, db); err != nil {
		return nil, err
	}
	tuneRuntime(opts)
	l := new(localHub)
	if l.doors, err = listen(opts); err != nil {
		return nil, err
	}
	previews, previewAddress, err := listenForPreviews(opts.Config.Hub, DefaultPreviewListen, l.doors, opts.Log)
	defer func() {
		if err != nil {
			for _, listener := range slices.Concat(l.listeners, previews) {
				_ = listener.Close()
			}
		}
	}()
	if err != nil {
		return nil, err
	}

	if l.hub, err = hub.Open(hub.Options{
		DB: db, Spool: string(opts.Home), URL: l.url, Log: opts.Log, Notify: opts.Config.Notify, Certified: l.cert.covers,
		MeshHops: int(opts.Config.Hub.MeshHops), MeshWakes: int(opts.Config.Hub.MeshWakes), DrainDelay: opts.Config.Hub.DrainDelay.Or(0),
		Keep: opts.Config.Hub.Keep.Duration, PreviewListeners: previews, PreviewAddress: previewAddress,
	}); sqldb.Damaged(err) {
		return nil, fmt.Errorf("the hub's database is damaged (%w). %s", err, mendDatabase)
	} else if err != nil {
		return nil, err
	}
	if l.client, err = logIn(opts.Home, l.hub, l.own); err != nil {
		return nil, errors.Join(err, l.hub.Close())
	}
	return l, nil
}

const mendDatabase = "Put a backup in its place with `reins db restore FILE`. To begin a new, empty hub, move it away, with any -wal and -shm files beside it."

// refuseEmptied keeps a hub that has lost all it had from passing for a new one.
func refuseEmptied(opts Options, db string) error {
	if sqldb.IsPostgres(db) {
		return nil
	}
	wal, err := os.Stat(db + "-wal")
	used := opts.Home.OwnLogin().Token != "" || err == nil && wal.Size() > 0
	if used && sqldb.Emptied(db) {
		return fmt.Errorf("the hub's database %s is empty, though a hub has run here before. %s", db, mendDatabase)
	}
	if _, err := os.Stat(db); used && errors.Is(err, os.ErrNotExist) {
		opts.Log.Warn("a hub has run here before, but there is no database, so a new and empty hub begins", "database", db)
	}
	return nil
}

// logIn lets this machine's CLI in as the owner.
func logIn(dir home.Dir, h *hub.Hub, address string) (*api.Client, error) {
	before := dir.OwnLogin() // one that cannot be read is replaced
	token, err := h.OwnerToken(before.Token, "cli on "+machineName())
	if err != nil {
		return nil, err
	}
	if login := (home.Login{URL: address, Token: token}); login != before {
		if err := dir.WriteLogin(login); err != nil {
			return nil, err
		}
	}
	return api.NewClient(address, token)
}

// CheckURL refuses what cannot be a hub's address.
func CheckURL(address string) error {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return fmt.Errorf("%q is not a URL like https://hub.example.com", address)
	}
	return nil
}

// Database returns the absolute path or the PostgreSQL URL that a setting means.
func Database(dir home.Dir, setting string) (string, error) {
	if setting == "" {
		return dir.Path("hub.db"), nil
	}
	if sqldb.IsPostgres(setting) {
		return setting, nil
	}
	if scheme, path, ok := strings.Cut(setting, "://"); ok {
		if scheme != "sqlite" {
			return "", fmt.Errorf("the database: %s:// is not supported; give a file's path, sqlite:///path or postgres://USER@HOST/NAME", scheme)
		}
		setting = path
	}
	return filepath.Abs(setting)
}

// credential returns the pairing of this process's host with this hub, making one if need be.
func (l *localHub) credential(ctx context.Context, dir home.Dir, known pairing.Credential, name string, damage *home.Damage) (pairing.Credential, error) {
	ours, err := l.hub.KnowsHost(known.Credential)
	switch {
	case err != nil:
		return known, err
	case ours:
		known.Hub = l.client.URL()
		return known, l.hub.AdmitOwnHost(known.Credential)
	case known.Credential != "" && !known.Local:
		return known, fmt.Errorf("the host of %s belongs to the hub at %s: start it with `reins host`, or set another REINS_HOME for `reins up`", dir, known.Hub)
	}
	generation, _ := hostdb.ReadGeneration(dir) // a new home has none
	if damage != nil {
		if ours, err := l.hub.KnowsGeneration(generation); err != nil {
			return known, err
		} else if !ours { // it may be another hub's host
			damage.Mend = "This hub does not know the host by its host.db. If it belongs to another hub, run `reins pair` there, and here the command " +
				"that it prints. To make a new host of this hub's, delete host.json and start reins again."
			return known, damage
		}
	}
	code, err := l.client.CreatePairCode(ctx)
	if err != nil {
		return known, err
	}
	paired, err := pairing.Pair(ctx, dir, code.Code, generation, pairing.Credential{Hub: l.client.URL(), Name: name, Local: true})
	if err != nil {
		return known, err
	}
	return paired, l.hub.AdmitOwnHost(paired.Credential) // it may be one that the hub has known
}
