package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/codex"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/host/rules"
	"github.com/reins/reins/internal/host/sandboxes"
	"github.com/reins/reins/internal/sandbox"
	"github.com/reins/reins/internal/terminal/control"
)

// terminalFile has the [Terminal], in the folder of a run that has one.
const terminalFile = "terminal.json"

// Terminal is what the host has decided for a sandboxed one. Later hosts read it, so members are only ever added.
type Terminal struct {
	Owner   proc.ID          `json:"owner"` // the command that the person has typed, which stays outside
	Session string           `json:"session"`
	Agent   string           `json:"agent"`
	Cwd     string           `json:"cwd"`
	Home    *rules.AgentHome `json:"home,omitempty"`
	api.Confinement

	Resumes string `json:"resumes,omitempty"` // the conversation that the person has named
	// Projects are the folders of the agent's own that it can write, where Claude Code keeps its transcripts.
	Projects []string `json:"projects,omitempty"`
}

// TerminalIn returns the one of the run with this folder. It fails for any other kind of run.
func TerminalIn(dir string) (t Terminal, err error) {
	err = sandbox.Dir(dir).Read(terminalFile, &t)
	return t, err
}

// CheckTerminal is [Launcher.Check] for a terminal. Its spec says whether that is to be in a sandbox.
func (l *Launcher) CheckTerminal(from control.From, r control.SandboxRequest) (Spec, *api.Failure) {
	launch := agent.Launch{Confinement: r.Confinement, Resume: cmp.Or(from.Resumes, r.Forks), Fork: r.Forks != ""}
	if !l.NeedsSandbox(launch) {
		return Spec{}, nil
	}
	spec, failure := l.Check(from.Agent, from.Cwd, launch)
	if failure != nil {
		return spec, failure
	}
	machine := l.Folders.Machine
	if theirs := agent.Getenv(r.Env, "HOME"); machine.Resolve(theirs) != machine.Resolve(machine.UserHome) {
		return spec, &api.Failure{Code: api.CodeSandboxUnavailable, Message: fmt.Sprintf(
			"This shell's HOME is %q, and a sandbox hides the credentials of the host's, %s. Use a shell with that one.", theirs, machine.UserHome)}
	}
	if kind := spec.Program.Home; kind != nil {
		value := agent.Getenv(r.Env, kind.Variable)
		if value != "" && !filepath.IsAbs(value) {
			value = filepath.Join(spec.Cwd, value)
		}
		if value != os.Getenv(kind.Variable) {
			spec.Home = &rules.AgentHome{Agent: from.Agent, Value: value}
		}
	}
	return spec, nil
}

// PrepareTerminal makes the sandbox of a terminal that has passed [Launcher.CheckTerminal], and returns how its owner starts the agent there.
// The caller removes the run's folder if no run comes of it.
func (l *Launcher) PrepareTerminal(
	ctx context.Context, spec Spec, owner proc.ID, r control.SandboxRequest,
) (reply control.SandboxReply, failure *api.Failure) {
	if len(r.Command) == 0 || !filepath.IsAbs(r.Command[0]) {
		return reply, notStarted(errors.New("its command has no absolute path"))
	}
	if spec.Home != nil {
		if err := l.Rules.AddAgentHome(*spec.Home); err != nil {
			return reply, notStarted(err)
		}
	}
	spec.Session, spec.Path, spec.Program.Command = ids.New(), r.Command[0], r.Command
	request := l.sandboxRequest(spec, agent.Place{Command: r.Command, Cwd: spec.Cwd, Findings: agent.Findings{Files: r.Files}}, r.Env)
	request.Env = forTerminal(request.Env, r.Env)
	bridged := spec.Program.Name == codex.Name
	if request.Hooks = !bridged; !bridged { // or Claude's first wish would be for a marketplace that it could not store
		request.Env = append(request.Env, "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL=1")
	}
	t := Terminal{
		Owner: owner, Session: spec.Session, Agent: spec.Program.Name, Cwd: spec.Cwd, Home: spec.Home, Confinement: spec.Launch.Confinement,
		Projects: request.Needs.Writable,
	}
	if !spec.Launch.Fork {
		t.Resumes = spec.Launch.Resume
	}
	if err := errors.Join(os.MkdirAll(spec.Dir, 0o700), sandbox.Dir(spec.Dir).Write(terminalFile, t)); err != nil {
		return reply, notStarted(err)
	}
	if failure := l.Sandboxes.Prepare(ctx, request); failure != nil {
		return reply, failure
	}
	var err error
	if reply.Warden, err = l.Sandboxes.Warden(spec.Dir); err == nil && bridged {
		request.Needs.Files = codex.UnwalledFiles(request.Needs.Files)
		if failure := l.Sandboxes.PrepareInterface(request); failure != nil {
			return reply, failure
		}
		reply.Interface, err = l.Sandboxes.Warden(sandboxes.InterfaceDir(spec.Dir))
	}
	if err != nil {
		return reply, notStarted(err)
	}
	reply.Sandboxed, reply.Env = true, request.Env
	reply.Tools, failure = l.toolsOf(spec)
	return reply, failure
}

// displayVariables say how to draw on a terminal, and which editor to open there.
var displayVariables = strings.Fields("VISUAL TERMINFO TERMINFO_DIRS NO_COLOR FORCE_COLOR COLORFGBG")

// forTerminal adds those of a shell to a sandbox's environment. No setting of the host's lets tmux's own in.
func forTerminal(env, shell []string) []string {
	env = agent.Without(env, slices.Concat(displayVariables, []string{"TMUX", "TMUX_PANE", "TMUX_TMPDIR"})...)
	for _, name := range displayVariables {
		if value := agent.Getenv(shell, name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// endTerminal ends a sandbox that no keeper holds. The kernel ends all that is in one before its first process, the agent's parent.
func endTerminal(ctx context.Context, dir string) error {
	id := sandboxes.AgentIn(dir)
	agent, err := proc.Find(id.PID)
	if err != nil || agent.ID != id {
		return nil //nolint:nilerr // it has gone, or never was
	}
	for first, _ := proc.Find(agent.Parent); first.Running() && id.Running(); time.Sleep(5 * time.Millisecond) {
		if _ = first.Signal(syscall.SIGKILL); ctx.Err() != nil { // it may have gone by itself
			return ctx.Err()
		}
	}
	return nil
}
