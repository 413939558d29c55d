package doctor

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/build"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/ui"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/host"
	"github.com/reins/reins/internal/host/pairing"
)

const (
	checkTime = 15 * time.Second
	maxSkew   = 30 * time.Second
)

// finding is the result of one of the doctor's checks.
type finding struct {
	Check  string `json:"check"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
	Mend   string `json:"mend,omitempty"` // with OK, it is only advice
}

func passed(check, format string, args ...any) finding {
	return finding{Check: check, OK: true, Detail: fmt.Sprintf(format, args...)}
}

func failed(check, detail, mend string) finding {
	return finding{Check: check, Detail: detail, Mend: mend}
}

// failedWith prefers the advice that comes with an error.
func failedWith(check string, err error, mend string) finding {
	detail, advice, _ := strings.Cut(cmdutil.Explain(err), "\n")
	if advice != "" {
		mend = advice
	}
	return failed(check, detail, mend)
}

func doctorCommand(stdio *cmdutil.IO) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the installation, and say how to fix each problem",
		Long: `Check the settings, disk, hooks, link to the hub, clock, versions, alerts,
agents and sandboxes, and say how to fix each problem. Exits 1 if a check fails.
It also says how much room worktrees, snapshots, trash and caches take.`,
		Args:              cmdutil.Takes(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := home.Find()
			if err != nil {
				return err
			}
			findings := examine(cmd.Context(), dir)
			if asJSON {
				err = stdio.PrintJSON(findings)
			} else {
				err = stdio.PrintRows(findingRows(stdio.Style(), findings))
			}
			if err == nil && slices.ContainsFunc(findings, func(f finding) bool { return !f.OK }) {
				return cmdutil.ExitError
			}
			return err
		},
	}
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}

// findingRows cuts nothing short, as a table would.
func findingRows(style ui.Style, findings []finding) (rows []string) {
	for _, f := range findings {
		result := style.Paint(ui.Green, "ok  ")
		if !f.OK {
			result = style.Paint(ui.Red, "FAIL")
		} else if f.Mend != "" {
			result = style.Paint(ui.Yellow, "note")
		}
		rows = append(rows, result+"  "+style.Paint(ui.Bold, ui.Line(f.Check))+": "+ui.Line(f.Detail))
		if f.Mend != "" {
			rows = append(rows, "      "+ui.Line(f.Mend))
		}
	}
	return rows
}

func examine(ctx context.Context, dir home.Dir) []finding {
	settings := passed("settings", "%s", dir)
	config, err := dir.LoadConfig()
	if err != nil {
		settings = failedWith("settings", err, "Correct that. No hub or host starts until then.")
	}
	findings := []finding{settings, checkDisk(dir, minFree), checkHooks(dir)}
	for _, damage := range host.CheckFiles(dir) {
		findings = append(findings, failed("host", damage.What(), damage.Mend))
	}

	c, err := cmdutil.Client()
	credential, unpaired := pairing.Load(dir)
	ownLink := unpaired == nil && !credential.Local
	if ownLink {
		findings = append(findings, checkLink(ctx, credential)...)
	}
	switch {
	case err == nil:
		findings = append(findings, checkHub(ctx, c)...)
	case ownLink: // a host needs no person's login
		findings = append(findings, checkClock(ctx, pairing.WebAddress(credential.Hub))...)
	default:
		findings = append(findings, failedWith("hub", err, "Sign in again with `reins login`."))
	}
	// A machine with a login and no host of its own needs no agent.
	if unpaired == nil || slices.ContainsFunc(findings, func(f finding) bool { return f.Check == "hub" && !f.OK }) {
		findings = append(append(findings, checkInstalled(ctx, config)...), checkSandbox(config), checkSpace(ctx, dir))
	}
	return findings
}

func checkHub(ctx context.Context, c *api.Client) []finding {
	brief, cancel := context.WithTimeout(ctx, checkTime)
	defer cancel()
	var hosts []api.Host
	info, err := c.Info(brief)
	if err == nil {
		hosts, err = c.Hosts(brief)
	}
	if err != nil {
		return []finding{failedWith("hub", err, "Look at the hub's log, or sign in again with `reins login`.")}
	}
	findings := append([]finding{passed("hub", "%s, signed in as %s (%s)", c.URL(), info.User, info.Role)}, checkClock(ctx, c.URL())...)
	if info.Trouble != nil {
		findings = append(findings, failed("disk of the hub", info.Trouble.Message, "Free some space where its database is."))
	}
	findings = append(findings, checkAlerts(ctx, c)...)
	versions := [][2]string{{"the hub", info.Version}}
	for _, h := range hosts {
		if h.Online && !h.Plain {
			versions = append(versions, [2]string{"the host " + h.Name, h.Version})
		}
	}
	findings = append(findings, checkVersions("versions", versions...))
	if len(hosts) == 0 {
		return append(findings, failed("hosts", "none has joined", "Mint a code with `reins pair`."))
	}
	for _, h := range hosts {
		findings = append(findings, checkHost(ctx, c, h, info.Role != api.RoleViewer)...)
	}
	return findings
}

func checkHost(ctx context.Context, c *api.Client, h api.Host, mayStart bool) (findings []finding) {
	if h.Policy.Problem != "" {
		findings = append(findings,
			failed("policy on "+h.Name, h.Policy.Problem, "Correct policy.toml there. The last good one stays in force."))
	}
	for _, rule := range h.Policy.Rules {
		if rule.Warning != "" && rule.Action != api.ActionAllow && rule.Until == nil {
			findings = append(findings, failed("policy on "+h.Name, fmt.Sprintf("line %d: %s", rule.Line, rule.Warning),
				"Correct policy.toml there. Its other rules are in force."))
		}
	}
	if h.Held {
		return append(findings,
			failed("link of "+h.Name, "held off since a restore", "If it is still yours, run `reins hosts admit "+h.ID+"`."))
	}
	if !h.Online {
		return append(findings,
			failed("link of "+h.Name, "offline", "Start `reins host` or `reins up` there. If it runs, `reins doctor` there says more."))
	}
	findings = append(findings, passed("link of "+h.Name, "online, roots %s", strings.Join(h.Roots, ", ")))
	findings = append(findings, checkHostSandbox(h))
	if h.Trouble != nil {
		return append(findings, failed("disk of "+h.Name, h.Trouble.Message, "Free some space in its reins home."))
	}
	if len(h.Agents) == 0 {
		findings = append(findings, noAgent("agents on "+h.Name))
	}
	if !mayStart || h.Plain {
		return findings
	}
	for _, name := range h.Agents {
		check, gate := name+" on "+h.Name, "the gate in force"
		if h.Capabilities[name].Gate != api.GateFull {
			gate = "a partial gate (see `reins agents`)"
		}
		// Listing models starts the agent, and takes it through the handshake that proves the gate.
		if models, err := c.Models(ctx, api.ModelQuery{Host: h.ID, Agent: name}); err != nil {
			findings = append(findings, failedWith(check, err, "See that the agent works there by itself, for the user that runs the host."))
		} else {
			findings = append(findings, passed(check, "starts with %s, and offers %s", gate, ui.Counted(len(models), "model", "models")))
		}
	}
	return findings
}

// checkVersions takes pairs of a name and its version.
func checkVersions(check string, others ...[2]string) finding {
	var differ []string
	for _, other := range others {
		if other[1] != build.Version() {
			differ = append(differ, other[0]+" runs "+other[1])
		}
	}
	if differ == nil {
		return passed(check, "all run reins %s", build.Version())
	}
	return failed(check, "this is reins "+build.Version()+", but "+strings.Join(differ, ", and "),
		"Upgrade the older one, and restart what was running before the upgrade. Agents outlive that.")
}

// checkClock compares this machine's with the date of a response. A hub that gives none fails another check.
func checkClock(ctx context.Context, hub string) []finding {
	ctx, cancel := context.WithTimeout(ctx, checkTime)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, hub+"/healthz", nil)
	if err != nil {
		return nil
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil
	}
	defer resp.Body.Close()
	theirs, err := http.ParseTime(resp.Header.Get("Date"))
	if err != nil {
		return nil
	}
	if skew := time.Since(theirs).Abs(); skew > maxSkew {
		detail := "it differs from the hub's by " + skew.Round(time.Second).String() +
			", which shifts times in logs, ask time-outs and the day's budget"
		return []finding{failed("clock", detail, "Set both by the network: `timedatectl set-ntp true`, or on macOS in Date & Time.")}
	}
	return []finding{passed("clock", "within %s of the hub's", maxSkew)}
}
