package warden

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/reins/reins/internal/base/lazy"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/sandbox"
)

const (
	loginTime     = 500 * time.Millisecond
	maxLoginBytes = 1 << 20
)

// logins keeps the sandbox's copies of the agent's login the same as the real files. Renewing a token voids
// the old one, so either side must get the other's. A mount would not do, as agents replace these files.
type logins struct {
	mu  sync.Mutex
	all []*login
}

type login struct {
	sandbox.Login
	agreed members // as both sides last had it
}

type members map[string]any

func copyLogins(files []sandbox.Login) *logins {
	l := new(logins)
	for _, file := range files {
		l.all = append(l.all, &login{Login: file})
	}
	l.sync()
	return l
}

func (l *logins) keep(ctx context.Context) {
	for len(l.all) > 0 {
		select {
		case <-ctx.Done():
			return
		case <-time.After(loginTime):
			l.sync()
		}
	}
}

func (l *logins) sync() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, one := range l.all {
		_ = one.sync() // it is tried again, and an agent without its login says so
	}
}

func (l *login) sync() error {
	folder, err := os.OpenRoot(l.Folder) // the agent may have put a link there
	if err != nil {
		return err
	}
	defer folder.Close()
	whole := readMembers(os.OpenFile, l.Path)
	if _, err := os.Stat(l.Path); whole == nil && err == nil { // it is being written
		return nil
	}
	copied := l.shared(readMembers(folder.OpenFile, l.Name))
	if renew(whole, l.agreed, copied) {
		if err := l.copyOut(whole); err != nil {
			return err
		}
	}
	real := l.shared(whole)
	if reflect.DeepEqual(real, copied) {
		l.agreed = real
	} else if !reflect.DeepEqual(real, l.agreed) {
		return l.copyIn(folder, real)
	}
	return nil
}

// shared returns the members that the sandbox may have, or nil if there are none.
func (l *login) shared(all members) members {
	all = maps.Clone(all)
	maps.DeleteFunc(all, func(name string, _ any) bool { return l.Members != nil && !slices.Contains(l.Members, name) })
	if len(all) == 0 {
		return nil
	}
	return all
}

var (
	renewable  = lazy.MustCompile(`(?i)^(access|refresh|id)_?token$|^(access|refresh|last_refresh)$|expir`)
	plainValue = lazy.MustCompile(`^[\w.~+/=:;,-]+$`)
)

// renew gives the real login the tokens and times that the copy has changed and it has not, and reports whether there were any.
// Nothing else leaves the sandbox: another member could name a command, a server or an attacker's key.
func renew(real, agreed, copied members) (changed bool) {
	for name, was := range agreed {
		if inner, nested := was.(map[string]any); nested {
			theirs, _ := real[name].(map[string]any)
			ours, _ := copied[name].(map[string]any)
			changed = renew(theirs, inner, ours) || changed
		} else if value := copied[name]; renewable.MatchString(name) && isPlainAs(was, value) && value != was && real[name] == was {
			real[name], changed = value, true
		}
	}
	return changed
}

// isPlainAs reports whether two values are both numbers or both strings, and the second has nothing that could act as syntax.
func isPlainAs(was, value any) bool {
	switch value := value.(type) {
	case json.Number:
		_, same := was.(json.Number)
		return same
	case string:
		_, same := was.(string)
		return same && plainValue.MatchString(value)
	}
	return false
}

func (l *login) copyIn(folder *os.Root, real members) (err error) {
	if real == nil {
		l.agreed = nil
		return folder.Remove(l.Name)
	}
	data, _ := json.Marshal(real) // it came as JSON
	next := l.Name + ".next"
	_ = folder.Remove(next) // most often there is none
	f, err := folder.OpenFile(next, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	if _, err = f.Write(data); err == nil {
		err = folder.Rename(next, l.Name)
	}
	if err == nil {
		l.agreed = real
	}
	return err
}

func (l *login) copyOut(whole members) error {
	path, err := filepath.EvalSymlinks(l.Path)
	if err != nil {
		return err
	}
	data, _ := json.MarshalIndent(whole, "", "  ") // it came as JSON
	return home.Dir(filepath.Dir(path)).WriteFile(filepath.Base(path), data)
}

// readMembers returns nil for anything but a file with a JSON object.
func readMembers(open func(string, int, os.FileMode) (*os.File, error), name string) (all members) {
	f, err := open(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a pipe would wait for ever
	if err != nil {
		return nil
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	decoder := json.NewDecoder(io.LimitReader(f, maxLoginBytes))
	decoder.UseNumber()
	if decoder.Decode(&all) != nil {
		return nil
	}
	return all
}
