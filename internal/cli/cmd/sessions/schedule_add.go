package sessions

import (
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
)

func scheduleAddCommand(stdio *cmdutil.IO) *cobra.Command {
	var (
		req    api.NewSchedule
		key    string
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "add NAME --cron SPEC PROMPT",
		Short: "Have a task started at set times",
		Long: `Have the hub start a session with this task at each time of a cron line. It
takes the flags of reins run. Each session queues, and is sandboxed and in a new
worktree unless you say otherwise. If no host could run it, it is refused now.`,
		Example:           `  reins schedule add deps --cron "30 2 * * mon-fri" --check "update the deps"`,
		Args:              cobra.MatchAll(cmdutil.Takes("NAME", "PROMPT..."), cmdutil.NotBlank("zone")),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	request := requestFlags(stdio, cmd).oneAgent().leaveOut("attach", "sandboxed", "queue")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		req.Name, request.getsWorktree = args[0], !req.NoWorktree
		if strings.TrimSpace(req.Cron) == "" {
			return cmdutil.Usagef(`missing --cron, such as --cron "30 2 * * *"`)
		}
		if req.Zone == "" {
			if req.Zone, err = localZone(); err != nil {
				return err
			}
		}
		task, c, err := request.read(cmd.Context(), args[1:])
		if err != nil {
			return err
		}
		req.Task = api.ScheduledTask(task)
		s, err := c.CreateSchedule(cmd.Context(), req, api.WithKey(key))
		if err != nil {
			return err
		}
		return printSchedule(stdio, s, asJSON)
	}
	f := cmd.Flags()
	f.Lookup("worktree").Usage = "have all its sessions share the worktree with this `KEY`"
	f.StringVar(&req.Cron, "cron", "", "minute, hour, day, month and weekday, or a `SPEC` such as @daily")
	f.StringVar(&req.Zone, "zone", "", "the time `ZONE`, such as Europe/Berlin (default this machine's)")
	f.BoolVar(&req.NoSandbox, "no-sandbox", false, "run outside a sandbox")
	f.BoolVar(&req.NoWorktree, "no-worktree", false, "work in the folder itself")
	cmdutil.KeyFlag(cmd, &key)
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}

// localZone returns the name of this machine's, which package time does not keep.
func localZone() (string, error) {
	name, set := os.LookupEnv("TZ")
	if !set {
		name, _ = os.Readlink("/etc/localtime") // else the offset may tell
	}
	if _, below, ok := strings.Cut(name, "zoneinfo/"); ok {
		name = below
	}
	if name = strings.TrimPrefix(name, ":"); name != "" && !strings.HasPrefix(name, "/") {
		return name, nil
	}
	if abbreviation, _ := time.Now().Zone(); abbreviation == "UTC" {
		return "UTC", nil
	}
	return "", cmdutil.Usagef("this machine's time zone has no name: give one with --zone, such as Europe/Berlin")
}
