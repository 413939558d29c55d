package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reins/reins/internal/base/disk"
	"github.com/reins/reins/internal/cli/machine"
	"github.com/reins/reins/internal/daemon"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/host"
	"github.com/reins/reins/internal/host/pairing"
	"github.com/reins/reins/internal/terminal/control"
)

// minFree is room for two full journals.
const minFree = 512 << 20

// checkDisk looks at the home, or at the folder that it would be made in.
func checkDisk(dir home.Dir, want uint64) finding {
	const mend = "Free some space, check the folder's owner, or move REINS_HOME. " +
		"`reins worktrees release --merged` removes worktrees that are done with, " +
		"and the folder trash in REINS_HOME has what releases have kept."
	free, err := disk.Free(string(dir))
	for errors.Is(err, fs.ErrNotExist) && filepath.Dir(string(dir)) != string(dir) {
		dir = home.Dir(filepath.Dir(string(dir)))
		free, err = disk.Free(string(dir))
	}
	if err == nil {
		err = dir.WriteFile(".reins-doctor", []byte("A test of the disk.\n"))
	}
	if err == nil {
		err = os.Remove(dir.Path(".reins-doctor"))
	}
	switch {
	case err != nil:
		return failedWith("disk", err, mend)
	case free < want:
		return failed("disk", fmt.Sprintf("only %d MiB free in %s", free>>20, dir), mend)
	}
	return passed("disk", "%.1f GiB free in %s", float64(free)/(1<<30), dir)
}

func checkHooks(dir home.Dir) finding {
	if daemon.HostRuns(dir) && len(host.CheckFiles(dir)) == 0 { // else `reins up` holds its place, and it has not started
		if err := control.Reach(dir); err != nil {
			return failedWith("hooks", fmt.Errorf("they cannot reach the host: %w", err),
				"Remove "+dir.Path("hooks")+", and restart the host.")
		}
	}
	var settings []byte
	path, err := machine.ClaudeSettings()
	if err == nil {
		settings, err = os.ReadFile(path)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return failedWith("hooks", err, "Make Claude Code's settings readable.")
	}
	switch installed, err := control.CheckHooks(settings, dir); {
	case err != nil:
		return failed("hooks", path+": "+err.Error(),
			"Run `reins hooks install` again, which says what else is in the way, or `reins hooks uninstall`.")
	case installed:
		return passed("hooks", "installed in %s", path)
	}
	return passed("hooks", "not installed, which `reins run` and `reins claude` do not need")
}

// checkLink asks the hub, as this machine's host, what it sees of it.
func checkLink(ctx context.Context, credential pairing.Credential) []finding {
	if credential.ControllerURL != "" { // protocol 9 has no such question
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, checkTime)
	defer cancel()
	switch self, err := credential.Self(ctx); {
	case errors.Is(err, pairing.ErrUnauthorized):
		return []finding{
			failed("link", credential.Hub+" does not accept this host", "Run `reins pair` there, and here the command that it prints."),
		}
	case err != nil:
		return []finding{failedWith("link", err, "Check that the hub runs, and this machine's network and HTTPS_PROXY.")}
	case !self.Online:
		return []finding{failed("link", credential.Hub+" answers, but this host is not connected",
			"Start `reins host`. If it runs, its log says why; a proxy on the way must pass WebSockets.")}
	default:
		return []finding{
			passed("link", "this host is connected to %s", credential.Hub),
			checkVersions("link versions", [2]string{"the hub", self.HubVersion}, [2]string{"this host", self.Version}),
		}
	}
}

func noAgent(check string) finding {
	var ways []string
	for _, p := range machine.KnownAgents(home.Config{}) {
		ways = append(ways, p.Capabilities.Title+" with `"+p.Install+"`")
	}
	return failed(check, "none is on the PATH", "Install "+strings.Join(ways, ", or ")+". Then start reins again.")
}

func checkInstalled(ctx context.Context, config home.Config) (findings []finding) {
	ctx, cancel := context.WithTimeout(ctx, 2*checkTime)
	defer cancel()
	for _, p := range machine.InstalledAgents(config) {
		if p.Install == "" { // the user's own command, whose flags are unknown
			findings = append(findings, passed(p.Name, "%s is on the PATH", p.Command[0]))
			continue
		}
		out, err := exec.CommandContext(ctx, p.Command[0], "--version").Output()
		f := passed(p.Name, "%s", strings.TrimSpace(string(out)))
		if err != nil {
			f = failed(p.Name, p.Command[0]+" --version: "+err.Error(), "Install it with `"+p.Install+"`.")
		} else if slices.Compare(versionNumbers(f.Detail), versionNumbers(p.Tested)) < 0 {
			f.Mend = "reins is tested with " + p.Tested + ". Update it with `" + p.Install + "`."
		}
		findings = append(findings, f)
	}
	if findings == nil {
		return []finding{noAgent("agents")}
	}
	return findings
}

// versionNumbers returns those of the first version in a text.
func versionNumbers(text string) (numbers []int) {
	for part := range strings.SplitSeq(regexp.MustCompile(`\d+(\.\d+)+`).FindString(text), ".") {
		n, _ := strconv.Atoi(part) // without a version, it is the oldest
		numbers = append(numbers, n)
	}
	return numbers
}
