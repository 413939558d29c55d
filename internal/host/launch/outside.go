package launch

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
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

// OutsideDir returns the folder of the nth command that a run's agent has had run outside. Its name marks the command's processes.
func OutsideDir(runDir string, n int) string {
	return filepath.Join(runDir, "outside", filepath.Base(runDir)+"-"+strconv.Itoa(n))
}

// outsideDirs returns all of those.
func outsideDirs(runDir string) (dirs []string) {
	entries, _ := os.ReadDir(filepath.Join(runDir, "outside")) // most runs have none
	for _, entry := range entries {
		dirs = append(dirs, filepath.Join(runDir, "outside", entry.Name()))
	}
	return dirs
}

// RunOutside runs a command that a person has allowed, as an agent without a sandbox would, and returns its output and how it ended.
// A keeper holds it, so it runs at most once for a folder, and a host that restarts only calls this again. It fails if ctx ends.
func (l *Launcher) RunOutside(ctx context.Context, dir, cwd, command string, deadline time.Time) (output, ending string, _ error) {
	if _, err := os.Stat(dir); err != nil && !time.Now().Before(deadline) {
		return "", "was not started, as it was cancelled or its time had passed", nil
	}
	shell, err := exec.LookPath("bash")
	if err != nil {
		shell = "/bin/sh"
	}
	k := l.Keeper(dir)
	exe, err := l.Executable()
	if err == nil {
		err = k.Start(exe, keeper.Spec{
			Path: shell, Args: []string{"-c", "exec </dev/null 2>&1\n" + command}, Dir: cwd,
			Env: narrow(os.Environ(), l.Config, nil, cwd), JournalCap: l.Config.JournalCap(),
		})
	}
	if err != nil {
		return "", "could not be started: " + err.Error(), nil
	}
	timely, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	if conn, gone := k.Dial(timely); gone == nil {
		defer context.AfterFunc(timely, func() { _ = conn.Close() })()
		for err == nil {
			err = conn.Wait()
		}
		_ = conn.Close()
	}
	if ctx.Err() != nil {
		return "", "", ctx.Err()
	} else if err := k.End(ctx); err != nil {
		return "", "", err
	}
	output, ending = readOutside(k)
	return output, ending, nil
}

func readOutside(k Keeper) (output, ending string) {
	const lost = "was cut off, as its keeper was killed or the machine restarted. It may have done some of its work"
	journal, err := k.OpenJournal(keeper.Cursor{})
	if err != nil {
		return "", lost
	}
	defer journal.Close()
	var tail []byte
	for {
		item, ok, err := journal.Next()
		switch {
		case err != nil || !ok:
			return shortened(tail), lost
		case item.Kind == keeper.Line, item.Kind == keeper.Stderr:
			if tail = append(append(tail, item.Data...), '\n'); len(tail) > 4*outsideBytes {
				tail = append([]byte(nil), tail[len(tail)-2*outsideBytes:]...)
			}
		case item.Kind == keeper.Exit:
			return shortened(tail), endingOf(item.Exit)
		}
	}
}

func shortened(output []byte) string {
	if len(output) <= outsideBytes {
		return string(output)
	}
	return "[The start is left out.]\n" + text.Tail(string(output), outsideBytes)
}

func endingOf(exit *keeper.Status) string {
	switch {
	case exit.Error != "":
		return "could not be started: " + exit.Error
	case exit.Stopped:
		return fmt.Sprintf("was ended before it had finished, by a cancel, a stop or the limit of %s", OutsideTime)
	case exit.Signal != "":
		return "was killed by " + exit.Signal
	}
	return "exited with status " + strconv.Itoa(exit.Code)
}
