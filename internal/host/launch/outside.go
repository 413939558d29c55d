package launch

import (
	"context"
	"strconv"
	"time"

	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/keeper"
)

const (
	// OutsideTime is how long a command outside a sandbox may take.
	OutsideTime = 30 * time.Minute
	// outsideBytes is how much of the end of its output the agent gets.
	outsideBytes = 32 << 10
)

// OutsideDir returns the folder of the nth command that a run's agent has had run outside.
func OutsideDir(runDir string, n int) string { return CommandDir(runDir, "outside-"+strconv.Itoa(n)) }

// RunOutside runs a command that a person has allowed, as an agent without a sandbox would, and returns its output and how it ended.
// It runs at most once for a folder, so a host that restarts only calls this again. It fails as [Launcher.Run] does.
func (l *Launcher) RunOutside(ctx context.Context, dir, cwd, command string, deadline time.Time) (output, ending string, _ error) {
	c := Command{Dir: dir, Cwd: cwd, Line: command, Deadline: deadline, Replayed: true}
	exit, err := l.Run(ctx, c, keeper.Cursor{}, func(batch []byte, _ keeper.Cursor) error {
		output = text.Tail(output+string(batch), 2*outsideBytes)
		return nil
	})
	if len(output) > outsideBytes {
		output = "[The start is left out.]\n" + text.Tail(output, outsideBytes)
	}
	if exit.Late { // a cancel moves its deadline
		exit.How = "was ended before it had finished, by a cancel, a stop or the limit of " + OutsideTime.String()
	}
	return output, exit.How, err
}
