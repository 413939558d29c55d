package terminals

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/host/sandboxes"
	"github.com/reins/reins/internal/keeper"
	"github.com/reins/reins/internal/terminal/control"
	"github.com/reins/reins/internal/terminal/pty"
	"github.com/reins/reins/internal/terminal/tmux"
)

const (
	// wardenFailed is the exit status of a sandbox that could not be made or kept. Those above it are of signals.
	wardenFailed = 125
	// killTime is a little less than the host gives a terminal, so that this process is left to put the screen right.
	killTime = 8 * time.Second
	// remindTime is how often a person hears of a card that waits, and showTime for how long. tmux draws nothing else meanwhile.
	remindTime = 20 * time.Second
	showTime   = 4 * time.Second
)

// walled is a terminal whose sandbox the host has made. This process stays outside, between the person's terminal and the agent's.
type walled struct {
	native
	control.SandboxReply
	stdio *cmdutil.IO
}

// wall has the host make the sandbox. files are for the agent.
func (n native) wall(stdio *cmdutil.IO, files map[string][]byte) (w walled, err error) {
	request := n.wanted
	request.Command, request.Files = n.command, files
	w = walled{native: n, stdio: stdio}
	if w.SandboxReply, err = control.DoSandbox(n.dir, control.OpPrepare, n.self, n.from, request); err == nil && len(w.Warden) == 0 {
		err = control.ErrOldHost
	}
	return w, err
}

// run runs a warden's command until the agent has exited, or served says no. dir stands for the run's folder in that warden's sandbox.
func (w walled) run(ctx context.Context, command []string, dir string, served func() bool) error {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env = append(slices.Clone(w.Env), keeper.EnvRun+"=terminal-"+w.from.Run)
	tmux.Pin()
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer signal.Stop(signals)
	if _, err := control.Do(w.dir, control.OpOpen, w.self, w.from); err != nil {
		return err
	}
	relay, err := pty.Start(pty.Job{Cmd: cmd, Agent: func() int { return sandboxes.AgentIn(dir).PID }})
	if err != nil {
		return err
	}
	cutOff := w.await(ctx, cmd, dir, signals, served)
	relay.Drain()
	code := cmd.ProcessState.ExitCode()
	if (code < 0 || code >= wardenFailed || cutOff) && w.stdio.Style().Terminal() {
		fmt.Fprint(w.stdio.Out, plainScreen)
	}
	failure := sandboxes.FailureIn(dir)
	if failure == nil {
		failure = sandboxes.FailureIn(w.dir.RunDir(w.from.Run))
	}
	// The host types nothing more once this returns, so no remote prompt can reach the shell.
	closed, err := control.DoSandbox(w.dir, control.OpClose, w.self, w.from, control.SandboxRequest{})
	relay.Close()
	if err != nil {
		closed.Remarks = []string{"The host is down or busy. It has yet to take the agent's commits, and to check the folder for new settings."}
	}
	for _, remark := range closed.Remarks {
		w.stdio.Notef("%s", remark)
	}
	if len(closed.Remarks) > 0 && failure == nil {
		holdOwnTmux(w.stdio, w.from.Pane)
	}
	switch {
	case failure != nil:
		return fmt.Errorf("%s (%s)", failure.Message, failure.Code)
	case cutOff:
		w.stdio.Notef("%s", serverGone)
	case code < 0:
		return errors.New("the sandbox was ended: " + cmd.ProcessState.String())
	case code > 0:
		return cmdutil.ExitCode(code)
	}
	return nil
}

// await returns once the warden has exited, and reports whether its agent was ended for want of a server.
func (w walled) await(ctx context.Context, warden *exec.Cmd, dir string, signals <-chan os.Signal, served func() bool) (cutOff bool) {
	exited := make(chan struct{})
	go func() { defer close(exited); _ = warden.Wait() }() // its state says how
	var (
		kill     <-chan time.Time
		reminder = reminder{stdio: w.stdio, pane: w.from.Pane}
	)
	end := func(sig os.Signal) {
		if _ = warden.Process.Signal(sig); kill == nil { // it may have gone by itself
			kill = time.After(killTime)
		}
	}
	for tick := time.Tick(200 * time.Millisecond); ; {
		select {
		case <-exited:
			return cutOff
		case sig := <-signals:
			if sig == os.Interrupt { // as where the keys are not relayed
				_ = sandboxes.AgentIn(dir).Signal(syscall.SIGINT)
			} else {
				end(sig)
			}
		case <-kill:
			_ = warden.Process.Kill()
		case <-tick:
			if !cutOff && !served() {
				cutOff = true
				end(syscall.SIGTERM)
			}
			reminder.tell(ctx, sandboxes.WaitingIn(w.dir.RunDir(w.from.Run)))
		}
	}
}

// reminder tells the person at the keyboard that a card of the sandbox's waits. It leaves the agent's screen as it is.
type reminder struct {
	stdio *cmdutil.IO
	pane  tmux.Pane
	told  string
	at    time.Time
}

func (r *reminder) tell(ctx context.Context, waiting string) {
	isNew := waiting != r.told
	if r.told = waiting; waiting == "" || !isNew && time.Since(r.at) < remindTime || !r.stdio.Style().Terminal() {
		return
	}
	r.at = time.Now()
	message := tmux.PlainMessage("reins: answer in the app or with reins inbox. The sandbox asks to " + waiting)
	if r.pane.ID != "" {
		_ = r.pane.Announce(ctx, message, showTime) // nobody may be attached
	} else {
		fmt.Fprint(r.stdio.Out, "\x1b]2;"+message+"\x1b\\")
	}
	if isNew {
		fmt.Fprint(r.stdio.Out, "\a")
	}
}

// holdOwnTmux waits for the person in a tmux that would close with this process, and take its last words along.
func holdOwnTmux(stdio *cmdutil.IO, pane tmux.Pane) {
	if isOwnTmux(pane) {
		stdio.Notef("Press Enter to close this terminal.")
		_, _ = bufio.NewReader(stdio.In).ReadString('\n') // a hang-up will do too
	}
}

func isOwnTmux(pane tmux.Pane) bool {
	return pane.ID == "%0" && strings.HasPrefix(filepath.Base(pane.Socket), ownTmuxPrefix)
}
