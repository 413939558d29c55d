package workspace

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reins/reins/internal/text"
)

// maxGitOutput bounds what is kept of one command: the names of about a million files.
const maxGitOutput = 64 << 20

// fixedSettings beat the repository's own. The first two would run a program.
var fixedSettings = [][2]string{
	{"core.hooksPath", os.DevNull},
	{"core.fsmonitor", ""},
	{"core.splitIndex", "false"},
	{"core.quotePath", "true"},
	{"core.safecrlf", "false"},
	{"core.bigFileThreshold", strconv.Itoa(MaxDiffedBytes)},
	{"diff.autoRefreshIndex", "true"},
	{"diff.suppressBlankEmpty", "false"},
	{"submodule.recurse", "false"},
}

// git runs the user's git in one work tree, whose settings, attributes and
// hooks an agent may have written. None of them makes it run another program.
type git struct {
	dir string
	env []string
}

// openGit prepares to run git in top, the top of a work tree.
func openGit(ctx context.Context, top string) (git, error) {
	inherited := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return strings.HasPrefix(name, "GIT_") && !slices.Contains([]string{"GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_EXEC_PATH"}, name)
	})
	if err := checkOwner(ctx, top, inherited); err != nil {
		return git{}, err
	}
	// With no protocol allowed, a partial clone cannot fetch, which would run the remote's helper.
	g := git{top, append(inherited, "LC_ALL=C", "GIT_OPTIONAL_LOCKS=0", "GIT_LITERAL_PATHSPECS=1", "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none", "GIT_NO_REPLACE_OBJECTS=1")}
	names, err := g.run(ctx, "config", "--list", "--name-only", "-z")
	if err != nil {
		return g, err
	}
	// Filters and configured hooks have no switch but one for each name. The user's
	// own go too: Git LFS, for one, runs programs that the repository's settings name.
	settings := slices.Clone(fixedSettings)
	for name := range strings.SplitSeq(names, "\x00") {
		if strings.HasPrefix(name, "filter.") || strings.HasPrefix(name, "hook.") && strings.HasSuffix(name, ".event") {
			settings = append(settings, [2]string{name, ""})
		}
	}
	g.env = append(g.env, "GIT_CONFIG_COUNT="+strconv.Itoa(len(settings)))
	for i, setting := range settings {
		g.env = append(g.env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, setting[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, setting[1]))
	}
	// An old git would pass over these settings in silence.
	if hooks, _ := g.run(ctx, "config", "core.hooksPath"); hooks != os.DevNull {
		return g, cmp.Or(ctx.Err(), errors.New("reins needs git 2.33 or later on this host"))
	}
	return g, nil
}

// checkOwner refuses a repository that git would refuse for belonging to another user. Git checks
// that only when it looks for the repository by itself, and every other command here names it.
func checkOwner(ctx context.Context, top string, env []string) error {
	cmd := exec.CommandContext(ctx, "git", "rev-parse", "--git-dir")
	cmd.Dir, cmd.WaitDelay = top, time.Second
	cmd.Env = append(slices.Clone(env), "LC_ALL=C", "GIT_CEILING_DIRECTORIES="+filepath.Dir(top))
	for _, entry := range os.Environ() {
		if strings.HasPrefix(entry, "GIT_CONFIG_") { // containers often set safe.directory so
			cmd.Env = append(cmd.Env, entry)
		}
	}
	// Any other failure is the next command's too, which reports it.
	if out, err := cmd.CombinedOutput(); err != nil && bytes.Contains(out, []byte("safe.directory")) {
		return fmt.Errorf("git refuses %s for dubious ownership: it belongs to another user. "+
			"If you trust it, add it to safe.directory in the global git settings of the host's user", top)
	}
	return nil
}

func (g git) with(env ...string) git { return git{g.dir, slices.Concat(g.env, env)} }

// run returns the output of a command, less its last line ending.
func (g git) run(ctx context.Context, args ...string) (string, error) {
	var out []byte
	err := g.stream(ctx, nil, func(r io.Reader) (err error) {
		if out, err = io.ReadAll(io.LimitReader(r, maxGitOutput+1)); len(out) > maxGitOutput {
			return fmt.Errorf("git %s in %s: it prints over 64 MiB", args[0], g.dir)
		}
		return err
	}, args...)
	return strings.TrimSuffix(string(out), "\n"), err
}

// errEnough is returned by the reader of a stream to end git early, with no failure.
var errEnough = errors.New("enough")

func (g git) stream(ctx context.Context, stdin io.Reader, read func(io.Reader) error, args ...string) error {
	inner, cancel := context.WithCancel(ctx)
	defer cancel()
	// The work tree is named, or core.worktree could point anywhere.
	cmd := exec.CommandContext(inner, "git", append([]string{"--no-pager", "--git-dir=.git", "--work-tree=."}, args...)...)
	var stderr lastBytes
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr, cmd.WaitDelay = g.dir, g.env, stdin, &stderr, time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) } // so that it removes its lock files
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if errors.Is(err, exec.ErrNotFound) {
		return errors.New("git is not on the host's PATH: install it, and restart reins there")
	} else if err != nil {
		return fmt.Errorf("git %s in %s: %w", args[0], g.dir, err)
	}
	// A child of git's may hold the pipe after git has gone.
	defer context.AfterFunc(inner, func() { _ = stdout.Close() })()
	readErr := read(stdout)
	if readErr != nil {
		cancel()
	}
	switch err := cmd.Wait(); {
	case ctx.Err() != nil:
		return fmt.Errorf("git %s in %s did not finish in time: %w", args[0], g.dir, ctx.Err())
	case errors.Is(readErr, errEnough):
		return nil
	case readErr != nil || err == nil:
		return readErr
	default:
		return fmt.Errorf("git %s in %s: %s", args[0], g.dir, cmp.Or(text.Line(string(stderr), 500), err.Error()))
	}
}

type lastBytes []byte

func (b *lastBytes) Write(p []byte) (int, error) {
	*b = append(*b, p...)
	*b = bytes.Clone((*b)[max(len(*b)-400, 0):])
	return len(p), nil
}

// commit returns the commit that a name stands for, or "".
func (g git) commit(ctx context.Context, name string) string {
	id, err := g.run(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", name+"^{commit}")
	if err != nil || strings.HasPrefix(id, "^") {
		return ""
	}
	return id
}

// trunk is a repository's default branch.
type trunk struct {
	name string
	refs []string // its local branch and origin's, where they exist: either may be ahead
}

// trunk finds origin's HEAD, else main, else master. It is zero if there is none of them.
func (g git) trunk(ctx context.Context) trunk {
	names := []string{"main", "master"}
	head, _ := g.run(ctx, "symbolic-ref", "--quiet", "refs/remotes/origin/HEAD") // it fails where there is none
	if name, ok := strings.CutPrefix(head, "refs/remotes/origin/"); ok {
		names = append([]string{name}, names...)
	}
	for _, name := range names {
		refs := slices.DeleteFunc([]string{"refs/heads/" + name, "refs/remotes/origin/" + name}, func(ref string) bool { return g.commit(ctx, ref) == "" })
		if len(refs) > 0 {
			return trunk{name, refs}
		}
	}
	return trunk{}
}

// ahead counts the commits that tip has and others lack.
func (g git) ahead(ctx context.Context, tip string, others ...string) (int64, error) {
	count, err := g.run(ctx, slices.Concat([]string{"rev-list", "--count", tip, "--not"}, others, []string{"--"})...)
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(count, 10, 64)
}
