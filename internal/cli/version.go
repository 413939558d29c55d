package cli

import (
	"runtime"

	"github.com/spf13/cobra"

	"github.com/reins/reins/internal/base/build"
	"github.com/reins/reins/internal/cli/cmdutil"
)

func versionCommand(stdio *cmdutil.IO) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:               "version",
		Short:             "Print the version of this binary",
		Args:              cmdutil.Takes(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			if asJSON {
				return stdio.PrintJSON(map[string]string{
					"version": build.Version(), "go": runtime.Version(), "os": runtime.GOOS, "arch": runtime.GOARCH,
				})
			}
			return stdio.Printf("reins %s (%s, %s/%s)", build.Version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
		},
	}
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}
