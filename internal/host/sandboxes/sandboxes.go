// Package sandboxes makes a host's sandboxes ready for their wardens, and does the host's part while they last:
// it takes an agent's commits out, sweeps its workspace, and clears up after it.
//
// All that it knows of a sandbox is in the run's folder, so a host that restarts carries on with it.
package sandboxes

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/host/rules"
	"github.com/reins/reins/internal/sandbox"
)

// Sandboxes is safe for concurrent use.
type Sandboxes struct {
	Home     home.Dir
	HostName string
	Config   home.Config
	HubURLs  []string // that the host has been given; empty ones are passed over
	Rules    *rules.Rules
	Programs []agent.Program
	// Executable returns the reins that wardens run.
	Executable func() (string, error)
	// Probe is [sandbox.Available] but in tests.
	Probe func() error

	worked       atomic.Bool
	placeholders sync.Mutex // as sandboxes in one folder share theirs
	holds        holds
}

// Available returns nil if this host can make a sandbox. Each sandbox proves itself, so one success is enough here.
func (s *Sandboxes) Available() error {
	if s.worked.Load() {
		return nil
	}
	err := s.Probe()
	s.worked.Store(err == nil)
	return err
}

// Always reports whether the host's owner has every agent sandboxed.
func (s *Sandboxes) Always() bool { return s.Config.Host.Sandbox == home.SandboxAlways }

// HasWayOut reports whether a person may let a sandboxed agent run a command outside.
func (s *Sandboxes) HasWayOut() bool {
	return !s.Always() || slices.Contains(s.Config.Host.Allow, home.AllowOutside)
}

func (s *Sandboxes) unavailable(err error) *api.Failure {
	return &api.Failure{Code: api.CodeSandboxUnavailable, Message: fmt.Sprintf("The host %s cannot make a sandbox: %v.", s.HostName, err)}
}

// hubAddresses returns those at which the hub may answer.
func (s *Sandboxes) hubAddresses() []string {
	addresses := hostPorts(append(slices.Clone(s.HubURLs), s.Config.Hub.PublicURL))
	if host, port, err := net.SplitHostPort(s.Config.Hub.Listen); err == nil {
		if ip := net.ParseIP(host); host == "" || ip != nil && ip.IsUnspecified() {
			host = "localhost"
		}
		addresses = append(addresses, net.JoinHostPort(host, port))
	}
	return addresses
}

// hostPorts passes over what is no URL.
func hostPorts(urls []string) (addresses []string) {
	for _, text := range urls {
		u, err := url.Parse(text)
		if err != nil || u.Hostname() == "" {
			continue
		}
		port := u.Port()
		if port == "" && (u.Scheme == "http" || u.Scheme == "ws") {
			port = "80"
		} else if port == "" {
			port = "443"
		}
		addresses = append(addresses, net.JoinHostPort(u.Hostname(), port))
	}
	return addresses
}

// The folders in reins' home that outlast a run. Each has one folder for each repository.
const (
	cachesFolder        = "sandbox/caches"
	conversationsFolder = "sandbox/conversations"
)

// cacheLife is how long a repository's caches are kept after its last sandbox has started.
const cacheLife = 30 * 24 * time.Hour

// ExpireCaches deletes those that have had their time: now, and then every day.
func (s *Sandboxes) ExpireCaches(ctx context.Context) {
	for {
		entries, _ := os.ReadDir(s.Home.Path(cachesFolder)) // no folder, no caches
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > cacheLife {
				_ = sandbox.RemoveAll(filepath.Join(s.Home.Path(cachesFolder), entry.Name())) // it is tried again tomorrow
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(24 * time.Hour):
		}
	}
}
