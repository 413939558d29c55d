// Command reins runs coding agents on your own machines, and lets you steer them from anywhere.
package main

import (
	"os"

	"github.com/reins/reins/internal/cli"
	"github.com/reins/reins/internal/keeper"
	"github.com/reins/reins/internal/sandbox"
	"github.com/reins/reins/internal/sandbox/warden"
	"github.com/reins/reins/internal/terminal/control"
)

func main() {
	// There is one keeper per agent, so it does not pay for the command tree.
	if len(os.Args) == 3 && os.Args[1] == "keeper" {
		os.Exit(keeper.Main(os.Args[2]))
	}
	// Nor does a hook, which runs several times for each tool call.
	if len(os.Args) > 1 && os.Args[1] == "hook" {
		os.Exit(control.Main(os.Args[2:], os.Stdin, os.Stdout, os.Stderr))
	}
	// Nor does a sandbox's warden.
	if len(os.Args) > 1 && os.Args[1] == sandbox.Command {
		os.Exit(warden.Main(os.Args[2:]))
	}
	os.Exit(cli.Main(os.Args[1:]))
}
