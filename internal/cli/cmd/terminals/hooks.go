package terminals

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/machine"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/terminal/control"
)

func hooksCommand(stdio *cmdutil.IO) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "hooks",
		Short: "Make every Claude Code terminal on this machine a session",
		Args:  cmdutil.Takes(),
		RunE:  func(*cobra.Command, []string) error { return cmdutil.Usagef("say install or uninstall") },
	}
	cmd.AddCommand(&cobra.Command{
		Use:               "install",
		Short:             "Add reins' hooks to Claude Code's settings",
		Args:              cmdutil.Takes(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(*cobra.Command, []string) error { return setHooks(stdio, true) },
	}, &cobra.Command{
		Use:               "uninstall",
		Short:             "Take reins' hooks out of Claude Code's settings",
		Args:              cmdutil.Takes(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(*cobra.Command, []string) error { return setHooks(stdio, false) },
	})
	return cmd
}

// hookCommand is for the help alone: main runs the hook before there is a tree of commands.
func hookCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "hook",
		Short: "Pass a hook's event to the host; reins sets this up",
		Long:  control.HookUsage,
		Run:   func(*cobra.Command, []string) {},
	}
}

func setHooks(stdio *cmdutil.IO, install bool) error {
	dir, err := cmdutil.OwnersHome()
	if err != nil {
		return err
	}
	path, err := machine.ClaudeSettings()
	if err != nil {
		return err
	}
	var command string
	if install {
		if command, err = hookLine(dir, 0); err != nil {
			return err
		}
	}
	before, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	after, err := control.WithHooks(before, command, false)
	if err != nil {
		return fmt.Errorf("%s: %w. Nothing has changed", path, err)
	}
	same := !install && !control.HasHooks(before) || bytes.Equal(before, after)
	if !same {
		if err := rewrite(path, after); err != nil {
			return err
		}
	}
	var silenced struct {
		Off bool `json:"disableAllHooks"`
	}
	_ = json.Unmarshal(after, &silenced) // it has just been written
	switch {
	case install && silenced.Off:
		stdio.Notef("The hooks are in %s, but disableAllHooks there keeps them from running.", path)
	case install:
		stdio.Notef("The hooks are in %s. "+
			"Each Claude Code terminal under the host's roots, running or new, becomes a session at its next prompt or tool call.", path)
	case same:
		stdio.Notef("There are no hooks of reins in %s.", path)
	default:
		stdio.Notef("The hooks are out of %s.", path)
	}
	return nil
}

func hookLine(dir home.Dir, started int) (string, error) {
	if err := dir.Ensure(); err != nil {
		return "", err
	}
	exe, err := machine.Executable(dir)
	return control.Command(exe, dir, started), err
}

// rewrite replaces a file of the user's at once. One that is a link, as into dotfiles, stays a link.
func rewrite(path string, data []byte) error {
	path = gate.ResolveOnDisk(path)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	before, missing := os.Stat(path)
	if err := home.Dir(filepath.Dir(path)).WriteFile(filepath.Base(path), data); err != nil || missing != nil {
		return err
	}
	return os.Chmod(path, before.Mode().Perm())
}
