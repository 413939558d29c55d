package ledger

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/link/protocol9"
	wire "github.com/reins/reins/wire/link"
)

// ImageType returns the type of a picture that is safe to show, or "".
func ImageType(data []byte) string {
	if sniffed := http.DetectContentType(data); slices.Contains(Images, sniffed) {
		return sniffed
	}
	return ""
}

// Unsupported refuses what protocol 9 has no words for.
func Unsupported(what string) error {
	return problem.New(api.CodeUnsupported, "The session's host knows only protocol 9, which %s.", what)
}

// fitsPlain refuses a command that is too large for a plain host. Half a prompt would be worse than none.
func fitsPlain(payload wire.Payload) error {
	if _, err := protocol9.Encode(strings.Repeat("k", protocol9.MaxKeyBytes), 1<<52, payload); err != nil {
		return problem.New(api.CodeTooLarge, "The session's host knows only protocol 9, whose frames hold %d KiB. Put the text in a file and name that.", wire.MaxFrameBytes>>10)
	}
	return nil
}

func checkPlainPrompt(req api.NewPrompt) error {
	if len(req.Attachments) > 0 {
		return Unsupported("carries no attachments. Put the file in the session's folder and name it in the prompt")
	}
	if req.Literal {
		return Unsupported("cannot keep @path and /command in a prompt from acting")
	}
	return fitsPlain(&wire.SessionPrompt{Text: req.Text})
}

// start sends the run's first command, in its host's dialect.
func (e *edit) start(start *link.Start) {
	host, err := e.tx.Host(e.s.Host)
	if e.tx.Fail(err); err != nil || !host.Plain {
		e.tx.Command(e.run, start)
		return
	}
	s, repository := e.s, host.Settings.RepositoryRoot
	e.run.Plain, s.Capabilities = new(protocol9.Follower), new(protocol9.Capabilities())
	// A host with workspaces honours no other folder than its repository, and would make a new workspace for every run.
	if root := host.Settings.WorkspaceRoot; root != "" {
		if below, ok := strings.CutPrefix(s.Cwd, root+"/"); ok && s.Worktree == "" {
			s.Worktree, _, _ = strings.Cut(below, "/")
		}
		if start.Cwd = repository; repository == "" || s.Worktree != "" {
			s.Worktree, start.Cwd = cmp.Or(s.Worktree, s.ID), ""
		}
	}
	command := protocol9.SessionNew(s.ID, start.Cwd, s.Worktree, start.Launch)
	if s.Run == "" { // later runs add less than the room that this leaves
		e.tx.Fail(fitsPlain(command))
	}
	e.tx.Command(e.run, command)
}

// releasePrompt sends a plain host the next prompt once no turn runs, as it has no queue of its own.
func (e *edit) releasePrompt() {
	f := e.run.Plain
	if f == nil || e.run.Ended || f.Turn || f.Prompt != "" {
		return
	}
	waiting := slices.DeleteFunc(e.queued(), func(p *store.Prompt) bool { return p.Held })
	if len(waiting) == 0 {
		return
	}
	p := waiting[max(0, slices.IndexFunc(waiting, func(p *store.Prompt) bool { return p.CarriesOn || p.Delivery == api.DeliveryInterrupt }))]
	f.Prompt, p.Command = p.ID, e.tx.Command(e.run, &wire.SessionPrompt{Text: e.textOf(p)})
	e.tx.SavePrompt(p)
	host, err := e.tx.Host(e.run.Host)
	if e.tx.Fail(err); err != nil {
		return
	}
	if f.Epoch = host.Epoch; !host.Online {
		f.Epoch++
	}
}

// cancelPlain settles the prompt of a turn that has not begun, since the host would withdraw it in silence.
func (e *edit) cancelPlain() {
	for _, p := range e.queued() {
		if f := e.run.Plain; p.ID == f.Prompt {
			f.Prompt = ""
			e.settlePrompt(p, api.PromptFailed, "It was cancelled before the host confirmed it.")
		}
	}
}

// configurePlain takes a change as made, since a plain host never says otherwise.
func (e *edit) configurePlain(change api.Settings) {
	if change.Effort != "" {
		e.settle(agent.SettingsChange{Settings: api.Settings{Effort: change.Effort}, Refused: "its host knows only protocol 9, which sets the effort only at the start."})
	}
	if change.Effort = ""; change != (api.Settings{}) {
		e.tx.Command(e.run, protocol9.SessionConfigure(change))
		e.settle(agent.SettingsChange{Settings: change})
	}
}
