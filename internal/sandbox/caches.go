package sandbox

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"

	"github.com/reins/reins/internal/base/lazy"
)

// caches are where builds and package managers keep what they have fetched or made, in the home. Programs outside
// trust what is there, so a sandbox has others in their place, which it shares only with those of the same repository.
var caches = strings.Fields(`
	.npm .yarn/berry .bun/install/cache .local/share/pnpm/store .cache/yarn .cache/pnpm .cache/node .cache/node-gyp .cache/deno
	go/pkg .cache/go-build .cache/golangci-lint .cargo/registry .cargo/git .cache/ccache .cache/zig
	.cache/pip .cache/uv .cache/pypoetry .cache/pre-commit .local/share/virtualenvs
	.m2/repository .m2/wrapper .gradle .ivy2 .cache/coursier .nuget/packages .cache/composer .bundle/cache .pub-cache .hex/packages`)

// scratchInHome are folders in which tools expect to write, and whose content lasts for one run.
var scratchInHome = []string{".cache", ".local/state", ".cargo"}

// shownInHome stay readable in those: settings, and browsers that tests use.
var shownInHome = strings.Fields(`
	.cargo/bin .cargo/env .cargo/config .cargo/config.toml .cache/ms-playwright .cache/puppeteer .cache/Cypress`)

// CacheVariables name caches. A sandbox is not given the machine's, so that each tool looks in its usual place.
var CacheVariables = []string{"XDG_CACHE_HOME", "npm_config_cache", "npm_config_store_dir"}

// GoCaches are variables, since `go env -w` may have moved these caches.
var GoCaches = []string{"GOCACHE=" + InnerCache + "/.cache/go-build", "GOMODCACHE=" + InnerCache + "/go/pkg/mod"}

// QuietTools are variables that keep common tools from looking for updates and sending statistics. Each would raise a card.
var QuietTools = strings.Fields(`npm_config_update_notifier=false NO_UPDATE_NOTIFIER=1 PIP_DISABLE_PIP_VERSION_CHECK=1 DO_NOT_TRACK=1
	NEXT_TELEMETRY_DISABLED=1 DOTNET_CLI_TELEMETRY_OPTOUT=1 CHECKPOINT_DISABLE=1`)

// KeepCaches gives the sandbox the caches that are in dir.
func (l *Layout) KeepCaches(home, dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir) // earlier sandboxes have written there
	if err != nil {
		return err
	}
	defer root.Close()
	l.ReplaceWritable(InnerCache, dir)
	for _, name := range caches {
		_ = root.MkdirAll(name, 0o700) // if an agent has spoilt it, only that tool fails
		l.Link(filepath.Join(home, name), filepath.Join(InnerCache, name))
	}
	for _, name := range scratchInHome {
		l.Scratch(filepath.Join(home, name))
	}
	for _, name := range shownInHome {
		if path := filepath.Join(home, name); lstat(path) != nil {
			l.Show(path)
		}
	}
	return nil
}

// npmRegistry matches a line of an .npmrc that names a registry, and has neither a login nor a query in its address.
var npmRegistry = lazy.MustCompile(`(?m)^[ \t]*(@[\w.-]+:)?registry[ \t]*=[ \t]*"?https?://[^@?$\s]+\r?$`)

// NPMRegistries returns the lines of an .npmrc that say where packages come from, or nil.
func NPMRegistries(path string) []byte {
	settings, _ := os.ReadFile(path) // most people have none
	lines := npmRegistry().FindAll(bytes.TrimPrefix(settings, []byte("\ufeff")), -1)
	if lines == nil {
		return nil
	}
	return bytes.Join(append(lines, nil), []byte("\n"))
}
