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
	if real := l.shared(whole); !reflect.DeepEqual(real, l.agreed) {
		return l.copyIn(folder, real)
	}
	if copied := l.shared(readMembers(folder.OpenFile, l.Name)); l.isRenewal(copied) {
		maps.Copy(whole, copied)
		return l.copyOut(whole, copied)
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

// isRenewal reports whether the copy has changed, and has the members that it had. A further one could name a command or a server.
func (l *login) isRenewal(copied members) bool {
	return !reflect.DeepEqual(copied, l.agreed) && maps.EqualFunc(copied, l.agreed, func(any, any) bool { return true })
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

func (l *login) copyOut(whole, copied members) error {
	path, err := filepath.EvalSymlinks(l.Path)
	if err != nil {
		return err
	}
	data, _ := json.MarshalIndent(whole, "", "  ") // it came as JSON
	if err := home.Dir(filepath.Dir(path)).WriteFile(filepath.Base(path), data); err != nil {
		return err
	}
	l.agreed = copied
	return nil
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
