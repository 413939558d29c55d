package home

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/reins/reins/internal/gate/domain"
)

// SandboxAlways is the value of host.sandbox with which no agent runs outside a sandbox.
const SandboxAlways = "always"

// checkSandbox also expands the paths.
func (d Dir) checkSandbox(c *HostConfig) error {
	host := place{"host"}
	if c.Sandbox != "" && c.Sandbox != SandboxAlways {
		return host.key("sandbox").errorf("host.sandbox must be %q or be left out, not %.40q", SandboxAlways, c.Sandbox)
	}
	if err := checkPaths(host.key("sandbox_write"), c.SandboxWrite, d.refuseWriting); err != nil {
		return err
	}
	return checkPaths(host.key("sandbox_read"), c.SandboxRead, d.refuseReading)
}

// checkPaths makes each path of a list absolute, and lets refuse, if there is one, see it past any symlinks.
func checkPaths(at place, paths []string, refuse func(resolved string) error) (err error) {
	for i, typed := range paths {
		if paths[i], err = absolute(typed); err == nil && refuse != nil {
			err = refuse(resolve(paths[i]))
		}
		if err != nil {
			return at.item(i).errorf("%s: %.200q %w", strings.Join(at, "."), typed, err)
		}
	}
	return nil
}

func (d Dir) refuseReading(path string) error {
	if own := resolve(string(d)); contains(own, path) {
		return fmt.Errorf("is or lies in the reins home, %s, which no sandbox may see", own)
	}
	return nil
}

func (d Dir) refuseWriting(path string) error {
	user, err := os.UserHomeDir()
	switch own := resolve(string(d)); {
	case err == nil && contains(path, resolve(user)):
		return fmt.Errorf("is or contains your home, %s, where a sandbox could leave what later runs outside. Name a folder below it", user)
	case contains(path, own):
		return fmt.Errorf("is or contains the reins home, %s, which no sandbox may change", own)
	}
	return d.refuseReading(path)
}

// resolve follows the symlinks in as much of an absolute path as exists.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	} else if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolve(parent), filepath.Base(path))
	}
	return path
}

// contains also holds for the folder itself.
func contains(folder, path string) bool {
	rel, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(rel)
}

func checkDomains(at place, domains []string) error {
	for i, typed := range domains {
		if _, err := domain.ParsePattern(typed); err != nil {
			return at.item(i).errorf("%s: %.200q is no domain: %w", strings.Join(at, "."), typed, err)
		}
	}
	return nil
}
