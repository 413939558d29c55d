package cmdutil

import (
	"strings"

	"github.com/spf13/cobra"
)

// Takes checks arguments by name. A name in brackets may be left out, and the
// last may end in "..." to take the rest. None of the others may be empty.
func Takes(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		for i, name := range names {
			name, rest := strings.CutSuffix(name, "...")
			switch {
			case i >= len(args) && name[0] == '[':
				return nil
			case i >= len(args):
				return Usagef("missing %s", name)
			case rest && strings.TrimSpace(strings.Join(args[i:], "")) != "":
				return nil
			case strings.TrimSpace(args[i]) == "":
				return Usagef("%s is empty", strings.Trim(name, "[]"))
			}
		}
		if len(args) > len(names) {
			return Usagef("unexpected argument %q", args[len(names)])
		}
		return nil
	}
}

// NotNegative refuses a flag's value below zero.
func NotNegative[T ~int | ~int64](flag string, value *T) cobra.PositionalArgs {
	return func(*cobra.Command, []string) error {
		if *value < 0 {
			return Usagef("--%s cannot be negative", flag)
		}
		return nil
	}
}

// NotBlank refuses a flag that an unset variable has emptied, as its default could give away more.
func NotBlank(flag string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, _ []string) error {
		if f := cmd.Flag(flag); f.Changed && strings.TrimSpace(f.Value.String()) == "" {
			return Usagef("--%s is empty", flag)
		}
		return nil
	}
}
