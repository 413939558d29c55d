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
	"github.com/reins/reins/internal/host/sandboxes"
	"github.com/reins/reins/internal/keeper"
	"github.com/reins/reins/internal/sandbox"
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
	folders := func(args []string) (string, []string, error) {
		line, err := splitCodexArgs(args)
		return line.cwd, nil, err
	}
	start := func(ctx context.Context, n native, args []string) error {
		ctx = context.WithoutCancel(ctx) // an interrupt is for Codex, or for the editor that it has opened
		line, err := splitCodexArgs(args)
		if n.from.Run = ids.New(); err != nil {
			return err
		} else if n.from.Sandboxed {
			return runWalledCodex(ctx, stdio, n, line)
		}
		return runCodex(ctx, stdio, n, line)
	}
	return nativeCommand(stdio, nativeAgent{name: codex.Name, title: "Codex", folders: folders, start: start})
}

// serverGone is for a person whose terminal has been ended for want of a server.
const serverGone = "The session was stopped, or Codex's server has exited. `reins ls` says which."

// runWalledCodex runs the server in the session's sandbox, and the terminal interface in one of its own, which alone has the bridge's socket.
func runWalledCodex(ctx context.Context, stdio *cmdutil.IO, n native, line codexLine) error {
	w, err := n.wall(stdio, nil)
	if err != nil {
		return err
	}
	// A person's flags come later, and so win.
	server := slices.Concat(w.Warden, n.command, []string{"app-server"}, codex.UnwalledFlags(), line.server)
	if w.Tools != nil {
		server = append(server, codex.MeshFlags(w.Tools)...)
	}
	dir := n.dir.RunDir(n.from.Run)
	socket, done, err := sockpath.Short(filepath.Join(dir, bridge.Socket))
	if err != nil {
		return err
	}
	defer done()
	defer func() { _ = keeper.End(ctx, dir) }()                                                        // the host tries too, and reports a failure
	env := append(slices.Clone(w.Env), "TMUX="+os.Getenv("TMUX"), "TMUX_PANE="+os.Getenv("TMUX_PANE")) // the bridge keeps these to itself
	if err := startBridge(n, socket, server, env); err != nil {
		return err
	}
	if err := os.Link(filepath.Join(dir, bridge.Socket), filepath.Join(sandboxes.InterfaceDoor(dir), bridge.Socket)); err != nil {
		return err
	}
	cwd, err := filepath.EvalSymlinks(line.cwd) // a link on the way may not be there inside
	if err != nil {
		return err
	}
	remote := []string{"--remote", "unix://" + sandbox.InnerHome + "/" + bridge.Socket, "-C", cwd}
	tui := slices.Concat(w.Interface, n.command, remote, line.terminal)
	return w.run(ctx, tui, sandboxes.InterfaceDir(dir), func() bool { return keeper.Alive(dir) })
}

// runCodex stays as the terminal's parent, since a Codex that is ended by a signal leaves the screen unusable.
func runCodex(ctx context.Context, stdio *cmdutil.IO, n native, line codexLine) error {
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
	if err := startBridge(n, socket, slices.Concat(n.command, []string{"app-server"}, line.server), agentEnv()); err != nil {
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
		stdio.Notef("%s", serverGone)
	case code < 0:
		return errors.New("codex was ended: " + tui.ProcessState.String())
	case code > 0:
		return cmdutil.ExitCode(code)
	}
	return nil
}

// startBridge returns once the socket is there.
func startBridge(n native, socket string, server, env []string) error {
	args := []string{bridge.Command, socket, strconv.Itoa(n.self.PID)}
	if n.from.Sandboxed {
		args = append(args, bridgeSandboxed)
	}
	spec := keeper.Spec{Args: slices.Concat(args, server, codex.GateFlags()), Dir: n.from.Cwd, Env: env, JournalCap: n.journalCap}
	return launch.StartBridge(n.dir.RunDir(n.from.Run), socket, spec)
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

const bridgeSandboxed = "--sandboxed"

func bridgeCommand(stdio *cmdutil.IO) *cobra.Command {
	return &cobra.Command{
		Use:                bridge.Command + " SOCKET PID [--sandboxed] SERVER...",
		Hidden:             true,
		DisableFlagParsing: true,
		Args:               cobra.MinimumNArgs(4),
		RunE: func(cmd *cobra.Command, args []string) error {
			pid, _ := strconv.Atoi(args[1]) // no process has the pid 0
			terminal, err := proc.Find(pid)
			if err != nil {
				return err
			}
			pane, _ := tmux.Here()
			server, sandboxed := args[2:], args[2] == bridgeSandboxed
			if sandboxed {
				server = server[1:]
			}
			return bridge.Serve(cmd.Context(), bridge.Options{
				Socket: args[0], Terminal: terminal.ID, Pane: pane, Server: server, Sandboxed: sandboxed,
				Stdin: stdio.In, Stdout: stdio.Out, Stderr: stdio.Err,
			})
		},
	}
}
