package terminals

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/google/uuid"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/agent/codex"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/machine"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/keeper"
	"github.com/reins/reins/internal/terminal/control"
	"github.com/reins/reins/internal/terminal/tmux"
)

// cutOurs takes reins' own flags out of the arguments for an agent.
func cutOurs(args []string) (join *api.Join, sandboxed bool, rest []string, err error) {
	var ours []string
	for i := 0; i < len(args); i++ {
		switch name, _, joined := strings.Cut(args[i], "="); {
		case args[i] == "--":
			rest, i = append(rest, args[i:]...), len(args)
		case !slices.Contains([]string{"--name", "--role", "--space", "--can-spawn", "--sandboxed"}, name):
			rest = append(rest, args[i])
		case joined || name == "--can-spawn" || name == "--sandboxed" || i+1 == len(args):
			ours = append(ours, args[i])
		default:
			ours, i = append(ours, args[i], args[i+1]), i+1
		}
	}
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	given := cmdutil.JoinFlags(flags)
	flags.BoolVar(&sandboxed, "sandboxed", false, "")
	if err := flags.Parse(ours); err != nil {
		return nil, false, nil, cmdutil.UsageError{Err: err}
	}
	join, err = given()
	return join, sandboxed, rest, err
}

// native is an agent's own terminal, about to be started in this process.
type native struct {
	dir     home.Dir
	command []string // the agent's, with its path first
	self    proc.ID
	from    control.From
	wanted  control.SandboxRequest

	journalCap int64 // for an agent that has a keeper
}

// nativeAgent is what differs between the agents that have such a command.
type nativeAgent struct {
	name, title string
	// folders returns the one that a command line works in, and those that it adds. It fails if that cannot be run.
	folders func(args []string) (cwd string, added []string, err error)
	start   func(context.Context, native, []string) error
}

// nativeCommand hands all its arguments to the agent.
func nativeCommand(stdio *cmdutil.IO, a nativeAgent) *cobra.Command {
	return &cobra.Command{
		Use:   a.name + " [ARGS]",
		Short: "Start " + a.title + " in its own terminal, as a session",
		Long: "Start " + a.title + ` in its own terminal, as a session.

All arguments go to ` + a.name + `, except --sandboxed, which runs the whole agent
in a sandbox, and --name, --role, --space and --can-spawn, which let it message
other agents. They work as they do for reins run.

Outside tmux it starts a tmux of its own: Ctrl-b d leaves it running, and
reins attach returns to it.`,
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 && (args[0] == "--help" || args[0] == "-h") {
				return cmd.Help()
			}
			n, own, err := prepareNative(a, args)
			if err != nil {
				return err
			}
			path, err := exec.LookPath("tmux")
			if _, inTmux := os.LookupEnv("TMUX"); !inTmux && err == nil && stdio.Style().Terminal() {
				return inOwnTmux(path, append([]string{a.name}, args...))
			}
			leaveAlternateScreen(cmd.Context(), stdio, n.from.Pane)
			err = a.start(cmd.Context(), n, own)
			if err != nil && n.from.Sandboxed && isOwnTmux(n.from.Pane) && !errors.As(err, new(cmdutil.ExitCode)) {
				stdio.Notef("reins: %v", err)
				holdOwnTmux(stdio, n.from.Pane)
			}
			return err
		},
	}
}

// carriedOn returns the conversation that an agent's command line resumes or forks, if it names one.
func carriedOn(name string, args []string) (resumes, forks string) {
	words := map[string][]string{claude.Name: {"--resume", "-r"}, codex.Name: {"resume", "fork"}}[name]
	var word string
	for _, arg := range args {
		flag, value, _ := strings.Cut(arg, "=")
		if slices.Contains(words, flag) {
			word = flag
		}
		switch id := cmp.Or(value, flag); {
		case arg == "--":
			return "", ""
		case word == "" || uuid.Validate(id) != nil:
		case word == "fork" || slices.Contains(args, "--fork-session"):
			return "", id
		default:
			return id, ""
		}
	}
	return "", ""
}

// leaveAlternateScreen puts right a pane in which a killed program has left the shell on its own screen.
// The live terminal would take all of that screen for the agent's.
func leaveAlternateScreen(ctx context.Context, stdio *cmdutil.IO, pane tmux.Pane) {
	if view, err := pane.View(ctx); err == nil && view.Alternate && stdio.Style().Terminal() {
		fmt.Fprint(stdio.Out, "\x1b[?1049l")
	}
}

// prepareNative fails before any tmux starts, as that would take the message with it. own are the agent's arguments.
func prepareNative(a nativeAgent, args []string) (n native, own []string, err error) {
	n.from = control.From{Origin: api.OriginStarted, Agent: a.name}
	if n.from.Member, n.wanted.Sandboxed, own, err = cutOurs(args); err != nil {
		return n, nil, err
	}
	if n.from.Cwd, n.wanted.AddDirs, err = a.folders(own); err != nil {
		return n, nil, err
	}
	n.from.Resumes, n.wanted.Forks = carriedOn(a.name, own)
	n.from.Pane, _ = tmux.Here()
	if err := n.findAgent(a.name); err != nil {
		return n, nil, err
	}
	err = n.askHost()
	return n, own, err
}

func (n *native) findAgent(name string) (err error) {
	if n.dir, err = cmdutil.OwnersHome(); err != nil {
		return err
	}
	config, err := n.dir.LoadConfig()
	if err != nil {
		return err
	}
	n.journalCap = config.Host.JournalCap()
	n.command = slices.Clone(config.Agents[name].Command)
	if n.command == nil {
		n.command = []string{name}
	}
	if n.command[0], err = exec.LookPath(n.command[0]); err != nil {
		return fmt.Errorf("%w; install it, or name its command under [agents.%s] in config.toml", err, name)
	}
	n.command[0], err = filepath.Abs(n.command[0])
	return err
}

// askHost finds out whether the terminal may be a session, and whether it is to be in a sandbox.
func (n *native) askHost() error {
	self, err := proc.Find(os.Getpid())
	if err != nil {
		return err
	}
	n.self, n.wanted.Env = self.ID, agentEnv()
	decided, err := control.DoSandbox(n.dir, control.OpDecide, n.self, n.from, n.wanted)
	if err != nil && (n.wanted.Sandboxed || !errors.Is(err, control.ErrOldHost)) {
		return err
	}
	n.from.Sandboxed = decided.Sandboxed || n.wanted.Sandboxed
	_, err = control.Do(n.dir, control.OpCheck, n.self, n.from)
	return err
}

// ownTmuxPrefix starts the name of each socket of [inOwnTmux].
const ownTmuxPrefix = "reins-"

// inOwnTmux runs reins again, in a server that is only for it and so has exactly this environment.
func inOwnTmux(tmuxPath string, args []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	line := strings.Fields("tmux -u -f " + os.DevNull + " -L " + ownTmuxPrefix + ids.New() +
		" start-server ; set -g status off ; set -s escape-time 10 ; set -s focus-events on ; set -g history-limit 20000 ; new-session --")
	for _, arg := range append([]string{self}, args...) {
		if rest, ok := strings.CutSuffix(arg, ";"); ok { // it would end the command
			arg = rest + `\;`
		}
		line = append(line, arg)
	}
	return syscall.Exec(tmuxPath, line, os.Environ())
}

// agentEnv is this shell's environment, less the owner's login.
func agentEnv() []string { return agent.Without(os.Environ(), "REINS_TOKEN", "REINS_URL") }

// terminalEnv adds a mark that keeps installed hooks and the owner's login out.
// It is no run's id, so what the agent leaves running is not ended.
func terminalEnv(id string) []string { return append(agentEnv(), keeper.EnvRun+"=terminal-"+id) }

// meshCommand returns the command line of the MCP server that gives a named agent its messaging tools.
func (n native) meshCommand() ([]string, error) {
	exe, err := machine.Executable(n.dir)
	return control.MeshCommand(exe, n.dir, n.from.Member.CanSpawn), err
}
