package sessions

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
)

// request is the flags that describe a new session.
type request struct {
	stdio      *cmdutil.IO
	cmd        *cobra.Command
	session    api.NewSession // what the flags set directly
	attach     []string
	schemaFile string
	askTimeout time.Duration
	autoCheck  func() (*api.AutoCheck, error)

	getsWorktree bool // even without --worktree
}

// requestFlags adds them all but --agent and --model, of which a command may take one or several.
func requestFlags(stdio *cmdutil.IO, cmd *cobra.Command) *request {
	r := &request{stdio: stdio, cmd: cmd}
	f, s := cmd.Flags(), &r.session
	f.StringVar(&s.Host, "host", "", "the `HOST` to run it on, or a label for the least loaded that has it; needed when several are online")
	f.StringVar(&s.Cwd, "cwd", "", "the `DIR` to work in; for another machine, an absolute path there (default the current one)")
	f.StringVar(&s.Worktree, "worktree", "", "work in the git worktree with this `KEY`, on the branch reins/KEY; made if need be")
	f.StringVar(&s.Base, "base", "", "start a new worktree from this branch, tag or commit, a `REF` (default the repository's HEAD)")
	f.StringVar(&s.Branch, "branch", "", "the `NAME` of the worktree's branch, new or existing, in place of reins/KEY")
	f.StringVar(&s.Title, "title", "", "the session's `TITLE` (default the start of the prompt)")
	f.StringVar(&s.SystemPrompt, "system-prompt", "", "`TEXT` in place of the agent's system prompt")
	f.StringVar(&s.AppendSystemPrompt, "append-system-prompt", "", "`TEXT` to add to the agent's system prompt")
	f.DurationVar(&r.askTimeout, "ask-timeout", 0, "deny asks left open this long; 0 denies at once (default wait for ever)")
	f.StringVar(&r.schemaFile, "schema", "", "hold the agent's answers to the JSON Schema in this `FILE`")
	f.BoolVar(&s.Queue, "queue", false, "if no matching host has room, wait for the first that has")
	limitFlags(cmd, s)
	attachFlag(cmd, &r.attach)
	cmdutil.ConfinementFlags(cmd, &s.Confinement)
	settingsFlagsButModel(cmd, &s.Settings)
	r.autoCheck = autoCheckFlags(cmd)
	_ = cmd.MarkFlagDirname("cwd")
	_ = cmd.RegisterFlagCompletionFunc("host", cmdutil.CompleteHosts)
	return r
}

// oneAgent adds --agent and --model.
func (r *request) oneAgent() *request {
	r.cmd.Flags().StringVar(&r.session.Agent, "agent", "", "the `AGENT` to run (default the host's only one, or else claude)")
	_ = r.cmd.RegisterFlagCompletionFunc("agent", cmdutil.CompleteAgents)
	modelFlag(r.cmd, &r.session.Model)
	return r
}

// leaveOut hides flags that the command implies, or that the hub refuses for it.
func (r *request) leaveOut(names ...string) *request {
	for _, name := range names {
		r.cmd.Flag(name).Hidden = true
	}
	return r
}

// read checks the flags, and returns the request with words as its prompt and its attachments uploaded, and the hub to send it to.
func (r *request) read(ctx context.Context, words []string) (req api.NewSession, c *api.Client, err error) {
	if req, err = r.fromFlags(); err != nil {
		return req, nil, err
	}
	if r.cmd.Flags().Changed("schema") {
		if req.Schema, err = readSchema(ctx, r.schemaFile); err != nil {
			return req, nil, err
		}
	}
	if req.Prompt, err = readPrompt(ctx, r.stdio, words, r.attach); err != nil {
		return req, nil, err
	}
	if c, err = cmdutil.Client(); err != nil {
		return req, nil, err
	}
	req.Attachments, err = upload(ctx, r.stdio, c, r.attach)
	return req, c, err
}

func (r *request) fromFlags() (req api.NewSession, err error) {
	req = r.session
	if r.cmd.Flags().Changed("ask-timeout") {
		if r.askTimeout < 0 {
			return req, cmdutil.Usagef("--ask-timeout cannot be negative")
		}
		req.AskTimeoutMS = new(r.askTimeout.Milliseconds())
	}
	for _, name := range []string{"worktree", "base", "branch"} { // an unset variable must not mean the default
		if flag := r.cmd.Flag(name); flag.Changed && flag.Value.String() == "" {
			return req, cmdutil.Usagef("--%s is empty", name)
		} else if flag.Changed && req.Worktree == "" && !r.getsWorktree {
			return req, cmdutil.Usagef("--%s needs --worktree", name)
		}
	}
	if req.AutoCheck, err = r.autoCheck(); err != nil {
		return req, err
	}
	if req.Cwd, err = cmdutil.HostPath(req.Cwd); err != nil {
		return req, err
	}
	if req.AddDirs, err = cmdutil.AddedDirs(req.AddDirs); err != nil {
		return req, err
	}
	return req, cmp.Or(
		checkSettings(req.Settings),
		cmdutil.CheckText("the system prompt", req.SystemPrompt, api.MaxPromptBytes),
		cmdutil.CheckText("the system prompt", req.AppendSystemPrompt, api.MaxPromptBytes),
	)
}
