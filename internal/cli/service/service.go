// Package service keeps reins running under the user's own systemd or launchd.
//
// Stopping or restarting the service ends that one process, and none of the
// agents. A file that reins did not write is never replaced or removed.
package service

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/cenkalti/backoff/v5"

	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/base/lazy"
	"github.com/reins/reins/internal/home"
)

// Service is what to keep running.
type Service struct {
	Name    string
	Role    string // one word
	Command []string
	Env     map[string]string
	Log     string // a file, where there is no journal
}

// stamp marks a file as written by reins, and says what it runs.
func (s Service) stamp() string { return "Written by reins service install " + s.Role + "." }

var stamp = lazy.MustCompile(`Written by reins service install (\w+)\.`)

// Manager controls the service of one reins home, through the user's systemd or launchd.
type Manager struct {
	Name    string
	Path    string // of the service's file
	Launchd bool

	userHome string
}

// For returns the manager of an operating system. Each reins home has a service of its own.
func For(system string, dir home.Dir) (Manager, error) {
	userHome, err := os.UserHomeDir()
	if err != nil {
		return Manager{}, err
	}
	m := Manager{Name: "reins", Launchd: system == "darwin", userHome: userHome}
	if string(dir) != filepath.Join(userHome, ".reins") {
		m.Name += "-" + ids.From(string(dir))[:6]
	}
	switch system {
	case "darwin":
		m.Path = filepath.Join(userHome, "Library", "LaunchAgents", m.Name+".plist")
	case "linux":
		config, err := os.UserConfigDir()
		m.Path = filepath.Join(config, "systemd", "user", m.Name+".service")
		return m, err
	default:
		return m, errors.New("a service needs systemd or launchd; here, use --detach")
	}
	return m, nil
}

// Installed returns the role of the service, or "" if there is none.
func (m Manager) Installed() (string, error) {
	data, err := os.ReadFile(m.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	if match := stamp().FindSubmatch(data); match != nil {
		return string(match[1]), nil
	}
	return "", fmt.Errorf("%s was not written by reins, so it is left alone: move it away first", m.Path)
}

// Install starts the service, or restarts it as it now is, and has it start with the user's session.
func (m Manager) Install(ctx context.Context, s Service) error {
	before, err := m.Installed()
	if err != nil {
		return err
	}
	for name, value := range s.Env {
		if !utf8.ValidString(value) { // systemd would drop the line with only a warning
			return fmt.Errorf("the variable %s is not UTF-8", name)
		}
	}
	s.Name = m.Name
	content := s.unit()
	if m.Launchd {
		content = s.plist(m.userHome)
	}
	if err := os.MkdirAll(filepath.Dir(m.Path), 0o700); err != nil {
		return err
	}
	// Private, as a proxy's address may hold a password.
	if err := home.Dir(filepath.Dir(m.Path)).WriteFile(filepath.Base(m.Path), []byte(content)); err != nil {
		return err
	}
	if err = m.start(ctx); err != nil && before == "" {
		_ = m.stop(ctx) // it may have been enabled
		return errors.Join(err, os.Remove(m.Path))
	}
	return err
}

func (m Manager) domain() string { return "gui/" + strconv.Itoa(os.Getuid()) }

func (m Manager) start(ctx context.Context) error {
	if !m.Launchd {
		for _, args := range [][]string{{"daemon-reload"}, {"enable", m.Name + ".service"}, {"restart", m.Name + ".service"}} {
			if err := systemctl(ctx, args...); err != nil {
				return err
			}
		}
		return nil
	}
	tries := uint(1)
	if m.stop(ctx) == nil { // launchd refuses the new one until the old one has gone
		tries = 20
	}
	_, err := backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, run(ctx, "launchctl", "bootstrap", m.domain(), m.Path) },
		backoff.WithBackOff(backoff.NewConstantBackOff(500*time.Millisecond)), backoff.WithMaxTries(tries))
	return err
}

func (m Manager) stop(ctx context.Context) error {
	if m.Launchd {
		return run(ctx, "launchctl", "bootout", m.domain()+"/"+m.Name)
	}
	return systemctl(ctx, "disable", "--now", m.Name+".service")
}

// Uninstall stops and removes the service, and reports whether there was one.
func (m Manager) Uninstall(ctx context.Context) (bool, error) {
	if role, err := m.Installed(); err != nil || role == "" {
		return false, err
	}
	// launchd fails to stop what is not loaded.
	if err := m.stop(ctx); err != nil && (!m.Launchd || run(ctx, "launchctl", "print", m.domain()+"/"+m.Name) == nil) {
		return true, err
	}
	if err := os.Remove(m.Path); err != nil || m.Launchd {
		return true, err
	}
	return true, systemctl(ctx, "daemon-reload")
}

func systemctl(ctx context.Context, args ...string) error {
	return run(ctx, "systemctl", append([]string{"--user"}, args...)...)
}

func run(ctx context.Context, program string, args ...string) error {
	out, err := exec.CommandContext(ctx, program, args...).CombinedOutput()
	if errors.Is(err, exec.ErrNotFound) {
		return fmt.Errorf("there is no %s on the PATH; without a service manager, use --detach", program)
	} else if err != nil {
		return fmt.Errorf("%s %s: %w: %s", program, strings.Join(args, " "), err, strings.TrimSpace(string(out)))
	}
	return nil
}
