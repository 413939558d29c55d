package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
)

// hubFunc is the body of a command that talks to a hub.
type hubFunc func(ctx context.Context, c *api.Client, args []string) error

func (a *app) withHub(run hubFunc) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		c, err := a.client()
		if err != nil {
			return err
		}
		return run(cmd.Context(), c, args)
	}
}

// takes checks arguments by name. A name in brackets may be left out, and the
// last may end in "..." to take the rest. None of the others may be empty.
func takes(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		for i, name := range names {
			name, rest := strings.CutSuffix(name, "...")
			switch {
			case i >= len(args) && name[0] == '[':
				return nil
			case i >= len(args):
				return usagef("missing %s", name)
			case rest && strings.TrimSpace(strings.Join(args[i:], "")) != "":
				return nil
			case strings.TrimSpace(args[i]) == "":
				return usagef("%s is empty", strings.Trim(name, "[]"))
			}
		}
		if len(args) > len(names) {
			return usagef("unexpected argument %q", args[len(names)])
		}
		return nil
	}
}

// notNegative refuses a flag's value below zero.
func notNegative[T ~int | ~int64](flag string, value *T) cobra.PositionalArgs {
	return func(*cobra.Command, []string) error {
		if *value < 0 {
			return usagef("--%s cannot be negative", flag)
		}
		return nil
	}
}

// notBlank refuses a flag that an unset variable has emptied, as its default could give away more.
func notBlank(flag string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, _ []string) error {
		if f := cmd.Flag(flag); f.Changed && strings.TrimSpace(f.Value.String()) == "" {
			return usagef("--%s is empty", flag)
		}
		return nil
	}
}

// hostPath makes a folder absolute. One that starts with a slash is that on the host already, even when typed on Windows.
func hostPath(dir string) (string, error) {
	if strings.HasPrefix(dir, "/") {
		return dir, nil
	}
	abs, err := filepath.Abs(dir)
	if err != nil {
		return "", fmt.Errorf("find the current folder: %w", err)
	}
	return abs, nil
}

func jsonFlag(cmd *cobra.Command, to *bool) {
	cmd.Flags().BoolVar(to, "json", false, "print JSON")
}

func keyFlag(cmd *cobra.Command, to *string) {
	cmd.Flags().StringVar(to, "key", "", "do nothing if this `KEY` was used before, so that a script can retry")
}

func (a *app) settingsFlags(cmd *cobra.Command, to *api.Settings) {
	f := cmd.Flags()
	f.StringVar(&to.Mode, "mode", "", "permission `MODE`: default, acceptEdits, plan or bypassPermissions; reins agents lists each one's")
	f.StringVar(&to.Model, "model", "", "the `MODEL` to use; reins models lists them")
	f.StringVar(&to.Effort, "effort", "", "reasoning effort `LEVEL`; reins models lists them")
	f.StringVar(&to.Thinking, "thinking", "", "extended thinking: `on|off|default`")
	_ = cmd.RegisterFlagCompletionFunc("mode", a.completeSetting(func(c api.Capabilities) []string { return c.Modes }))
	_ = cmd.RegisterFlagCompletionFunc("effort", a.completeSetting(func(c api.Capabilities) []string { return c.Efforts }))
	offer(cmd, "thinking", "on", "off", "default")
}

func checkSettings(s api.Settings) error {
	switch s.Thinking {
	case "", "on", "off", "default":
		return nil
	}
	return usagef("--thinking takes on, off or default, not %q", s.Thinking)
}
