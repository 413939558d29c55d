package terminals

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	xterm "golang.org/x/term"

	"github.com/reins/reins/internal/agent/codex"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/base/sockpath"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/host/launch"
	"github.com/reins/reins/internal/keeper"
	"github.com/reins/reins/internal/terminal/bridge"
	"github.com/reins/reins/internal/terminal/control"
	"github.com/reins/reins/internal/terminal/tmux"
)

// plainScreen undoes what Codex leaves on when a signal ends it: the keyboard's protocol, the
// reports of mouse, focus and pastes, the other screen, and a hidden cursor.
const plainScreen = "\x1b[<u\x1b[>4;0m\x1b[?1000;1002;1003;1004;1006;1007;2004l\x1b[?1049l\x1b[0m\x1b[?25h"

// codexLine is a command line for Codex, split between its terminal interface and its server.
type codexLine struct {
	terminal, server []string
	cwd              string // of -C
}

// splitCodexArgs gives the server the settings too, as the terminal passes on only some of them.
func splitCodexArgs(args []string) (line codexLine, err error) {
	for i := 0; i < len(args); i++ {
		if args[i] == "--" {
			line.terminal = append(line.terminal, args[i:]...)
			break
		}
		flag, value, joined := strings.Cut(args[i], "=")
		if arg := args[i]; len(arg) > 2 && arg[0] == '-' && arg[1] != '-' {
			flag, value, joined = arg[:2], strings.TrimPrefix(arg[2:], "="), true
		}
		switch flag {
		case "--remote", "--add-dir", "--worktree", "-p", "--profile", "--oss", "--local-provider":
			return line, cmdutil.Usagef("%s does not work in a Codex that shares its server with reins; most settings can be given with -c",
				flag)
		case "--no-daemon": // the server is its own anyway
		case "-c", "--config", "--enable", "--disable", "-C", "--cd":
			if !joined {
				i++
				if i == len(args) {
					return line, cmdutil.Usagef("%s needs a value", flag)
				}
				value = args[i]
			}
			switch {
			case strings.Contains(value, "unified_exec_tty"):
				return line, cmdutil.Usagef("reins keeps unified_exec_tty off, as what a model types into a terminal never reaches the gate")
			case flag == "-C" || flag == "--cd":
				line.cwd = value
			default:
				line.terminal, line.server = append(line.terminal, flag, value), append(line.server, flag, value)
			}
		default:
			line.terminal = append(line.terminal, args[i])
		}
	}
	line.cwd, err = filepath.Abs(line.cwd)
	return line, err
}

func codexCommand(stdio *cmdutil.IO) *cobra.Command {
	cmd := nativeCommand(stdio, codex.Name, "Codex", func(ctx context.Context, n native, args []string) error {
		return runCodex(ctx, stdio, n, args)
	})
	cmd.PreRunE = func(_ *cobra.Command, args []string) error {
		_, err := splitCodexArgs(args)
		return err
	}
	return cmd
}

// runCodex stays as the terminal's parent, since a Codex that is ended by a signal leaves the screen unusable.
func runCodex(ctx context.Context, stdio *cmdutil.IO, n native, args []string) error {
	ctx = context.WithoutCancel(ctx) // an interrupt is for Codex, or for the editor that it has opened
	line, err := splitCodexArgs(args)
	if err != nil {
		return err
	}
	n.from.Run, n.from.Cwd = ids.New(), line.cwd
	if _, err := control.Do(n.dir, control.OpCheck, n.self, n.from); err != nil {
		return err
	}
	if n.from.Member != nil {
		server, err := n.meshCommand()
		if err != nil {
			return err
		}
		line.server = append(line.server, codex.MeshFlags(server)...)
	}
	dir := n.dir.RunDir(n.from.Run)
	socket, done, err := sockpath.Short(filepath.Join(dir, bridge.Socket))
	if err != nil {
		return err
	}
	defer done()
	defer func() { _ = keeper.End(ctx, dir) }() // the host tries too, and reports a failure
	if err := startBridge(n, dir, socket, line); err != nil {
		return err
	}

	// Without -C it would not ask about trusting the folder, and would offer every folder's conversations.
	tui := exec.Command(n.command[0], slices.Concat(n.command[1:], []string{"--remote", "unix://" + socket, "-C", line.cwd}, line.terminal)...)
	tui.Stdin, tui.Stdout, tui.Stderr = os.Stdin, os.Stdout, os.Stderr
	tui.Env = terminalEnv(n.from.Run)
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer signal.Stop(signals)
	modes, _ := xterm.GetState(int(os.Stdin.Fd())) // without a terminal, Codex says so
	if err := tui.Start(); err != nil {
		return err
	}
	n.from.AgentPID = tui.Process.Pid
	_, err = control.Do(n.dir, control.OpOpen, n.self, n.from)
	cutOff := awaitTerminal(tui, signals, func() bool { return err == nil && keeper.Alive(dir) })
	code := tui.ProcessState.ExitCode()
	if (code < 0 || cutOff) && modes != nil {
		_, _ = os.Stdout.WriteString(plainScreen) // the terminal may have gone
		_ = xterm.Restore(int(os.Stdin.Fd()), modes)
	}
	switch {
	case err != nil:
		return err
	case cutOff:
		stdio.Notef("The session was stopped, or Codex's server has exited. `reins ls` says which.")
	case code < 0:
		return errors.New("codex was ended: " + tui.ProcessState.String())
	case code > 0:
		return cmdutil.ExitCode(code)
	}
	return nil
}

// startBridge returns once the socket is there.
func startBridge(n native, dir, socket string, line codexLine) error {
	args := slices.Concat([]string{bridge.Command, socket, strconv.Itoa(n.self.PID)},
		n.command, []string{"app-server"}, line.server, codex.GateFlags())
	return launch.StartBridge(dir, socket, keeper.Spec{Args: args, Dir: line.cwd, Env: agentEnv(), JournalCap: n.journalCap})
}

// awaitTerminal returns once Codex has exited, and reports whether it was ended for want of a server.
func awaitTerminal(tui *exec.Cmd, signals <-chan os.Signal, served func() bool) (cutOff bool) {
	exited := make(chan struct{})
	go func() { defer close(exited); _ = tui.Wait() }() // its state says how
	for tick := time.Tick(100 * time.Millisecond); ; {
		select {
		case <-exited:
			return cutOff
		case sig := <-signals:
			if sig != os.Interrupt {
				_ = tui.Process.Signal(sig) // it may have gone by itself
			}
		case <-tick:
			if !served() {
				cutOff = true
				_ = tui.Process.Signal(syscall.SIGTERM)
			}
		}
	}
}

func bridgeCommand(stdio *cmdutil.IO) *cobra.Command {
	return &cobra.Command{
		Use:                bridge.Command + " SOCKET PID SERVER...",
		Hidden:             true,
		DisableFlagParsing: true,
		Args:               cobra.MinimumNArgs(3),
		RunE: func(cmd *cobra.Command, args []string) error {
			pid, _ := strconv.Atoi(args[1]) // no process has the pid 0
			terminal, err := proc.Find(pid)
			if err != nil {
				return err
			}
			pane, _ := tmux.Here()
			return bridge.Serve(cmd.Context(), bridge.Options{
				Socket: args[0], Terminal: terminal.ID, Pane: pane, Server: args[2:], Stdin: stdio.In, Stdout: stdio.Out, Stderr: stdio.Err,
			})
		},
	}
}
