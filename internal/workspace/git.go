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
	"sync"
	"time"

	"github.com/reins/reins/internal/base/text"
)

// maxGitOutput bounds what is kept of one command: the names of about a million files.
const maxGitOutput = 64 << 20

// fixedSettings beat the repository's own. The first three would run a program.
var fixedSettings = [][2]string{
	{"core.hooksPath", os.DevNull},
	{"core.fsmonitor", ""},
	{"log.showSignature", "false"},
	{"core.splitIndex", "false"},
	{"core.ignoreStat", "false"},
	{"core.quotePath", "true"},
	{"core.safecrlf", "false"},
	{"core.bigFileThreshold", strconv.Itoa(MaxDiffedBytes)},
	{"diff.autoRefreshIndex", "true"},
	{"diff.suppressBlankEmpty", "false"},
	{"submodule.recurse", "false"},
}

// fixedVariables allow no protocol, so a partial clone cannot fetch, which would run the remote's helper.
var fixedVariables = []string{
	"LC_ALL=C", "GIT_OPTIONAL_LOCKS=0", "GIT_LITERAL_PATHSPECS=1", "GIT_NO_LAZY_FETCH=1",
	"GIT_ALLOW_PROTOCOL=none", "GIT_NO_REPLACE_OBJECTS=1", "GIT_TERMINAL_PROMPT=0",
}

// passedVariables start the names of git's variables that are kept. They say where the user's settings are, and how Git LFS downloads.
var passedVariables = []string{
	"GIT_CONFIG_GLOBAL=", "GIT_CONFIG_SYSTEM=", "GIT_CONFIG_NOSYSTEM=", "GIT_EXEC_PATH=", "GIT_ASKPASS=", "GIT_LFS_", "GIT_SSH", "GIT_SSL_",
}

// git runs the user's git in one work tree, whose settings, attributes and hooks an agent may
// have written. None of them makes it run another program, until [git.withFilters] allows some.
type git struct {
	dir       string
	common    string // the folder that all work trees of its repository share, if it is in one
	env       []string
	config    []setting   // as git read it, in its order
	overrides [][2]string // beat the config, and a later one an earlier
	confined  *confined   // if set, the commands that read the work tree run in a sandbox
}

// setting is one value in git's configuration.
type setting struct {
	key, value string
	usersOwn   bool   // it is global or the system's, and not a repository's
	file       string // that it was read from
}

// openGit prepares to run git in top, the top of a work tree.
func openGit(ctx context.Context, top string) (git, error) {
	inherited := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "GIT_") && !slices.ContainsFunc(passedVariables, func(start string) bool { return strings.HasPrefix(entry, start) })
	})
	g := git{dir: top, env: inherited}.with(fixedVariables...)
	g.overrides = slices.Clone(fixedSettings)
	// None of these three runs a program, so they need not wait for each other.
	var (
		asking  sync.WaitGroup
		foreign error
		common  string
	)
	asking.Go(func() { foreign = checkOwner(ctx, top, inherited) })
	asking.Go(func() {
		common, _ = g.run(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir") // the user's settings are read outside any
	})
	fields, err := g.list(ctx, "config", "--list", "--show-scope", "--show-origin", "-z")
	asking.Wait()
	if err := cmp.Or(foreign, err); err != nil {
		return git{}, err
	}
	g.common = common
	overridden := false
	for i := 2; i < len(fields); i += 3 {
		scope, file := fields[i-2], absolute(top, strings.TrimPrefix(fields[i-1], "file:"))
		if scope == "command" {
			overridden = true
			continue
		}
		key, value, hasValue := strings.Cut(fields[i], "\n")
		if !hasValue {
			value = "true"
		}
		g.config = append(g.config, setting{key, value, scope != "local" && scope != "worktree", file})
		// These have no switch but one for each name.
		switch {
		case strings.HasPrefix(key, "filter."), matches(key, "hook.", ".event"):
			g.overrides = append(g.overrides, [2]string{key, ""})
		case matches(key, "merge.", ".driver"):
			g.overrides = append(g.overrides, [2]string{key, "false"})
		}
	}
	if !overridden { // an old git passes over them in silence
		return g, errors.New("reins needs git 2.33 or later on this host")
	}
	return g, nil
}

// last returns the value of a setting that counts, or "".
func (g git) last(key string) string {
	for _, s := range slices.Backward(g.config) {
		if s.key == key {
			return s.value
		}
	}
	return ""
}

// isPartial reports whether the repository is a partial clone, which lacks objects on purpose.
func (g git) isPartial() bool {
	return slices.ContainsFunc(g.config, func(s setting) bool {
		return s.key == "extensions.partialclone" || matches(s.key, "remote.", ".promisor")
	})
}

func matches(key, start, end string) bool {
	return strings.HasPrefix(key, start) && strings.HasSuffix(key, end)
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

func (g git) with(env ...string) git {
	g.env = slices.Concat(g.env, env)
	return g
}

func (g git) environment() []string {
	env := append(slices.Clone(g.env), "GIT_CONFIG_COUNT="+strconv.Itoa(len(g.overrides)))
	for i, setting := range g.overrides {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, setting[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, setting[1]))
	}
	return env
}

// list returns the fields that a command prints, each ended by a NUL.
func (g git) list(ctx context.Context, args ...string) ([]string, error) {
	return g.pipe(ctx, nil, args...)
}

// pipe is [git.list] for a command that reads such fields too.
func (g git) pipe(ctx context.Context, input []string, args ...string) ([]string, error) {
	var stdin io.Reader
	if len(input) > 0 {
		stdin = strings.NewReader(strings.Join(input, "\x00") + "\x00")
	}
	out, err := g.output(ctx, stdin, args...)
	if err != nil || out == "" {
		return nil, err
	}
	return strings.Split(strings.TrimSuffix(out, "\x00"), "\x00"), nil
}

// path returns where git keeps one of its own files for this work tree.
func (g git) path(ctx context.Context, name string) (string, error) {
	return g.run(ctx, "rev-parse", "--path-format=absolute", "--git-path", name)
}

// run returns the output of a command, less its last line ending.
func (g git) run(ctx context.Context, args ...string) (string, error) {
	out, err := g.output(ctx, nil, args...)
	return strings.TrimSuffix(out, "\n"), err
}

func (g git) output(ctx context.Context, stdin io.Reader, args ...string) (string, error) {
	var out []byte
	err := g.stream(ctx, stdin, func(r io.Reader) (err error) {
		if out, err = io.ReadAll(io.LimitReader(r, maxGitOutput+1)); len(out) > maxGitOutput {
			return fmt.Errorf("git %s in %s: it prints over 64 MiB", args[0], g.dir)
		}
		return err
	}, args...)
	return string(out), err
}

// errEnough is returned by the reader of a stream to end git early, with no failure.
var errEnough = errors.New("enough")

func (g git) stream(ctx context.Context, stdin io.Reader, read func(io.Reader) error, args ...string) error {
	g, release, err := g.freeze(args[0])
	if err != nil {
		return err
	}
	defer release()
	inner, cancel := context.WithCancel(ctx)
	defer cancel()
	// The work tree is named, or core.worktree could point anywhere.
	argv := append([]string{"git", "--no-pager", "--git-dir=.git", "--work-tree=."}, args...)
	if args[0] == "clone" { // which makes a repository, and reads the settings of none
		argv = append([]string{"git"}, args...)
	}
	if g.confined != nil && readsWorkTree(args) {
		argv, stdin = g.confined.command(g, argv[1:])
	}
	cmd := exec.CommandContext(inner, argv[0], argv[1:]...)
	var stderr lastBytes
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr, cmd.WaitDelay = g.dir, g.environment(), stdin, &stderr, time.Second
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
		said := cmp.Or(text.Line(string(stderr), 500), err.Error())
		return &gitError{fmt.Sprintf("git %s in %s: %s", args[0], g.dir, said), cmd.ProcessState.ExitCode()}
	}
}

// gitError is that of a command which ran to its end.
type gitError struct {
	message string
	status  int
}

func (e *gitError) Error() string { return e.message }

// saidNo reports whether git exited with 1, which for some commands is an answer and no failure.
func saidNo(err error) bool {
	e, ok := errors.AsType[*gitError](err)
	return ok && e.status == 1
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
