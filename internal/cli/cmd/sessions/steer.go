package sessions

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/follow"
	"github.com/reins/reins/wire/steer"
)

func steerCommand(stdio *cmdutil.IO) *cobra.Command {
	var (
		key    string
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "steer SESSION",
		Short: "Prompt, cancel or answer with a JSON envelope from stdin",
		Long: `Read one chunk of the steer vocabulary from stdin, and carry it out. A
byte-order mark and the last line ending are dropped.

  {"nanoControlFrame":1,"kind":"prompt","text":"run the tests"}
  {"nanoControlFrame":1,"kind":"cancel","reason":"wrong branch"}
  {"nanoControlFrame":1,"kind":"permission","requestId":"ASK",
   "outcome":"granted"}

The other outcome is "denied". Anything but an envelope is a prompt. A malformed
envelope does nothing, and exits 1 with its codes.`,
		Args:              cmdutil.Takes("SESSION"),
		ValidArgsFunction: cmdutil.CompleteSessions,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, args []string) error {
			chunk, err := stdio.ReadStdin(ctx, "the chunk", api.MaxRequestBytes)
			if err != nil {
				return err
			}
			if chunk == "" {
				return cmdutil.Usagef("stdin is empty: pipe an envelope or a prompt into this")
			}
			done, err := c.Steer(ctx, args[0], []byte(chunk), api.WithKey(key))
			if err != nil {
				return err
			}
			if !done.Structured && strings.Contains(chunk, steer.Marker) {
				stdio.Notef("This was taken as a prompt: an envelope is one whole JSON object, with %q: 1.", steer.Marker)
			}
			return tellSteered(ctx, stdio, c, done, asJSON)
		}),
	}
	cmdutil.KeyFlag(cmd, &key)
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}

func tellSteered(ctx context.Context, stdio *cmdutil.IO, c *api.Client, done api.Steered, asJSON bool) error {
	if done.Ask != nil {
		*done.Ask, _ = follow.AwaitDelivery(ctx, c, *done.Ask)
	}
	if asJSON {
		if err := stdio.PrintJSON(done); err != nil {
			return err
		}
	}
	line := "Asked " + done.Session + " to interrupt its turn."
	switch p, ask := done.Prompt, done.Ask; {
	case p != nil && p.State == api.PromptFailed: // a repeat of a key whose prompt failed
		return fmt.Errorf("the prompt failed: %s", p.Reason)
	case p != nil:
		line = fmt.Sprintf("Prompt %s is %s.", p.ID, p.State)
	case ask != nil && ask.State == api.AskDelivered:
		line = "The agent got the answer to ask " + ask.ID + "."
	case ask != nil && ask.State == api.AskAnswered:
		line = "The hub has the answer to ask " + ask.ID + ", and the agent has yet to confirm it."
	case ask != nil:
		return follow.Undelivered(*ask)
	}
	if s, err := c.Session(ctx, done.Session); err == nil { // the steer is stored, whatever happens here
		defer noteOffline(stdio, s)
	}
	if asJSON {
		return nil
	}
	return stdio.Printf("%s", line)
}
