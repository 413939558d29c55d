package terminals

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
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

// cutJoin takes the flags for joining the mesh out of the arguments for an agent.
func cutJoin(args []string) (join *api.Join, rest []string, err error) {
	var ours []string
	for i := 0; i < len(args); i++ {
		switch name, _, joined := strings.Cut(args[i], "="); {
		case args[i] == "--":
			rest, i = append(rest, args[i:]...), len(args)
		case !slices.Contains([]string{"--name", "--role", "--space", "--can-spawn"}, name):
			rest = append(rest, args[i])
		case joined || name == "--can-spawn" || i+1 == len(args):
			ours = append(ours, args[i])
		default:
			ours, i = append(ours, args[i], args[i+1]), i+1
		}
	}
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	given := cmdutil.JoinFlags(flags)
	if err := flags.Parse(ours); err != nil {
		return nil, nil, cmdutil.UsageError{Err: err}
	}
	join, err = given()
	return join, rest, err
}

// native is an agent's own terminal, about to be started in this process.
type native struct {
	dir     home.Dir
	command []string // the agent's, with its path first
	self    proc.ID
	from    control.From

	journalCap int64 // for an agent that has a keeper
}

// nativeCommand hands all its arguments to the agent.
func nativeCommand(stdio *cmdutil.IO, name, title string, start func(context.Context, native, []string) error) *cobra.Command {
	return &cobra.Command{
		Use:   name + " [ARGS]",
		Short: "Start " + title + " in its own terminal, as a session",
		Long: "Start " + title + ` in its own terminal, as a session.

All arguments go to ` + name + `, except --name, --role, --space and --can-spawn,
which let it message other agents as they do for reins run.

Outside tmux it starts a tmux of its own: Ctrl-b d leaves it running, and
reins attach returns to it.`,
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 && (args[0] == "--help" || args[0] == "-h") {
				return cmd.Help()
			}
			member, own, err := cutJoin(args)
			if err != nil {
				return err
			}
			n, err := prepareNative(name, member, resumed(name, own))
			if err != nil {
				return err
			}
			path, err := exec.LookPath("tmux")
			if _, inTmux := os.LookupEnv("TMUX"); inTmux || err != nil || !stdio.Style().Terminal() {
				leaveAlternateScreen(cmd.Context(), stdio, n.from.Pane)
				return start(cmd.Context(), n, own)
			}
			return inOwnTmux(path, append([]string{name}, args...))
		},
	}
}

// resumed returns the conversation that an agent's command line carries on, if it names one.
func resumed(name string, args []string) string {
	words := map[string][]string{claude.Name: {"--resume", "-r"}, codex.Name: {"resume"}}[name]
	var resumes bool
	for _, arg := range args {
		flag, value, _ := strings.Cut(arg, "=")
		resumes = resumes || slices.Contains(words, flag)
		if slices.Contains(args, "--fork-session") || arg == "--" {
			break
		} else if id := cmp.Or(value, flag); resumes && uuid.Validate(id) == nil {
			return id
		}
	}
	return ""
}

// leaveAlternateScreen puts right a pane in which a killed program has left the shell on its own screen.
// The live terminal would take all of that screen for the agent's.
func leaveAlternateScreen(ctx context.Context, stdio *cmdutil.IO, pane tmux.Pane) {
	if view, err := pane.View(ctx); err == nil && view.Alternate && stdio.Style().Terminal() {
		fmt.Fprint(stdio.Out, "\x1b[?1049l")
	}
}

// prepareNative fails before any tmux starts, as that would take the message with it.
func prepareNative(name string, member *api.Join, resumes string) (n native, err error) {
	if n.dir, err = cmdutil.OwnersHome(); err != nil {
		return n, err
	}
	config, err := n.dir.LoadConfig()
	if err != nil {
		return n, err
	}
	n.journalCap = config.Host.JournalCap()
	n.command = slices.Clone(config.Agents[name].Command)
	if n.command == nil {
		n.command = []string{name}
	}
	if n.command[0], err = exec.LookPath(n.command[0]); err != nil {
		return n, fmt.Errorf("%w; install it, or name its command under [agents.%s] in config.toml", err, name)
	}
	self, err := proc.Find(os.Getpid())
	if err != nil {
		return n, err
	}
	n.self, n.from = self.ID, control.From{Origin: api.OriginStarted, Agent: name, Member: member, Resumes: resumes}
	n.from.Pane, _ = tmux.Here()
	if n.from.Cwd, err = os.Getwd(); err != nil {
		return n, err
	}
	_, err = control.Do(n.dir, control.OpCheck, n.self, n.from)
	return n, err
}

// inOwnTmux runs reins again, in a server that is only for it and so has exactly this environment.
func inOwnTmux(tmuxPath string, args []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	line := strings.Fields("tmux -u -f " + os.DevNull + " -L reins-" + ids.New() +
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
