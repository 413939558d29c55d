package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
)

// srtVersion is the pinned release of Anthropic's sandbox-runtime. The Makefile reads it here.
const srtVersion = "0.0.84"

const (
	startsPerRound  = 6
	startTarget     = 0.10 // of the time to the first reply
	srtTarget       = 0.2
	sessionsWeighed = 10
	memoryTarget    = 6.0 // MiB
	downloadBytes   = 200e6
	downloadRate    = 100e6 // bytes a second
	downloadTarget  = 0.9
)

// sandboxRig is `reins up` with the real Claude Code, in a repository.
type sandboxRig struct {
	*scratch
	model *model.Server
}

func sandboxCost(ctx context.Context, l *lab) (err error) {
	withClaude := *l
	if withClaude.agent, err = filepath.EvalSymlinks(testkit.ClaudePath(l.root)); err != nil {
		return errors.New("the pinned Claude Code is not installed: run make bench")
	}
	return withClaude.inScratch(ctx, func(ctx context.Context, s *scratch) error {
		r := sandboxRig{s, model.New()}
		defer r.model.Close()
		s.env = append(s.env, "ANTHROPIC_BASE_URL="+r.model.URL, "GIT_CONFIG_NOSYSTEM=1")
		// A sandbox would drop the variable by which its processes are found.
		_, err := r.output(ctx, "sh", "-ec", `mkdir ~/.reins; echo 'host.env_keep = ["BENCH_SCRATCH"]' >~/.reins/config.toml
			git init -q; echo one >README.md; git add .
			git -c user.name=bench -c user.email=bench@example.invalid commit -qm first`)
		if err != nil {
			return err
		}
		if err := r.restart(ctx); err != nil {
			return err
		}
		for _, measure := range []func(context.Context) error{r.starts, r.memory, r.download, r.startsInAFullHome} {
			if err := measure(ctx); err != nil {
				return err
			}
		}
		return nil
	})
}

// restart leaves a new `reins up` running.
func (r sandboxRig) restart(ctx context.Context) error {
	up := reinsUp{r.scratch}
	if err := r.stop(); err != nil {
		return err
	} else if _, err := r.start(ctx, up); err != nil {
		return err
	}
	return up.connect(ctx)
}

func (r sandboxRig) command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = r.work, r.env, r.log
	return cmd
}

func (r sandboxRig) output(ctx context.Context, name string, args ...string) (string, error) {
	out, err := r.command(ctx, name, args...).Output()
	if err != nil {
		return "", fmt.Errorf("%s %q: %w", filepath.Base(name), args, err)
	}
	return strings.TrimSpace(string(out)), nil
}

func runArgs(sandboxed bool, rest ...string) []string {
	return append([]string{"run", "--sandboxed=" + strconv.FormatBool(sandboxed)}, rest...)
}

// stopAll leaves no agent running.
func (r sandboxRig) stopAll(ctx context.Context) error {
	var sessions struct{ Items []struct{ ID, Status string } }
	if err := r.client.call(ctx, "/api/v1/sessions", nil, &sessions); err != nil {
		return err
	}
	for _, s := range sessions.Items {
		if s.Status != "stopped" {
			if _, err := r.output(ctx, r.reins, "stop", s.ID); err != nil {
				return err
			}
		}
	}
	return until(ctx, 20*time.Millisecond, func() error {
		if runs, _ := os.ReadDir(filepath.Join(r.home, ".reins", "runs")); len(runs) > 0 {
			return errors.New("a run is left")
		}
		return nil
	})
}

// firstReply times `reins run` until it prints the model's words.
func (r sandboxRig) firstReply(ctx context.Context, sandboxed bool) (float64, error) {
	const reply = "FIRST-REPLY"
	cmd := r.command(ctx, r.reins, runArgs(sandboxed, r.model.Script(model.Reply(model.Text(reply+"\n"))))...)
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return 0, err
	}
	began, took := time.Now(), time.Duration(0)
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if took == 0 && strings.Contains(lines.Text(), reply) {
			took = time.Since(began)
		}
	}
	if err := cmd.Wait(); err != nil || took == 0 {
		return 0, errors.Join(errors.New("reins run printed no reply"), err)
	}
	return millis(took), r.stopAll(ctx)
}

func (r sandboxRig) starts(ctx context.Context) error {
	var plain, sandboxed, added, srt samples
	for i := range 1 + r.rounds*startsPerRound {
		var took [2]float64
		for _, which := range []int{i % 2, 1 - i%2} {
			var err error
			if took[which], err = r.firstReply(ctx, which == 1); err != nil {
				return err
			}
		}
		began := time.Now()
		if _, err := r.output(ctx, filepath.Join(r.root, ".tools", "srt-"+srtVersion, "node_modules", ".bin", "srt"), "true"); err != nil {
			return err
		}
		if i > 0 { // the first warms the caches
			plain.add(took[0])
			sandboxed.add(took[1])
			added.add(took[1] - took[0])
			srt.add(millis(time.Since(began)))
		}
	}
	share, ofSRT := added.median()/plain.median(), added.median()/srt.median()
	fmt.Printf("To the first reply: %s ms, sandboxed %s ms. srt true: %s ms.\n", plain, sandboxed, srt)
	fmt.Printf("  The sandbox adds %s ms: %.1f%%, target %.0f%%, met: %v; %.2f of srt, target %.1f, met: %v\n",
		added, 100*share, 100*startTarget, share <= startTarget, ofSRT, srtTarget, ofSRT <= srtTarget)
	return nil
}

// startsInAFullHome has as many entries as a desktop's home in the folders that a sandbox rebuilds. Each is a mount.
func (r sandboxRig) startsInAFullHome(ctx context.Context) error {
	for folder, entries := range map[string]int{".": 50, ".config": 40, ".local/share": 20} {
		for i := range entries {
			if err := os.MkdirAll(filepath.Join(r.home, folder, "tool"+strconv.Itoa(i)), 0o700); err != nil {
				return err
			}
		}
	}
	fmt.Println("With 110 more entries in the home, ~/.config and ~/.local/share:")
	return r.starts(ctx)
}

// perSession returns what one more session costs in every process but its agent's.
func (r sandboxRig) perSession(ctx context.Context, sandboxed bool) (float64, error) {
	// An old one would be giving memory back meanwhile.
	if err := r.restart(ctx); err != nil {
		return 0, err
	}
	var weights [2]footprint
	for i := range 1 + sessionsWeighed {
		if _, err := r.output(ctx, r.reins, runArgs(sandboxed, "hello")...); err != nil {
			return 0, err
		}
		if i > 0 && i < sessionsWeighed {
			continue
		}
		err := pause(ctx, 5*time.Second)
		if err == nil {
			weights[min(i, 1)], err = r.footprint()
		}
		if err != nil {
			return 0, err
		}
	}
	if agents := weights[1].agents - weights[0].agents; agents != sessionsWeighed {
		return 0, fmt.Errorf("%d agents were found, not %d", agents, sessionsWeighed)
	}
	return (weights[1].pss - weights[0].pss) / sessionsWeighed, r.stopAll(ctx)
}

func (r sandboxRig) memory(ctx context.Context) error {
	plain, err := r.perSession(ctx, false)
	if err != nil {
		return err
	}
	sandboxed, err := r.perSession(ctx, true)
	if err != nil {
		return err
	}
	fmt.Printf("PSS per session: %.2f MiB, sandboxed %.2f. It adds %.2f, target %.0f, met: %v\n",
		plain, sandboxed, sandboxed-plain, memoryTarget, sandboxed-plain <= memoryTarget)
	return nil
}

// serveCapped never runs ahead of downloadRate, and does not catch up on more than a moment that its client has lost.
func serveCapped(w http.ResponseWriter, _ *http.Request) {
	chunk := make([]byte, 250_000)
	each := time.Duration(float64(len(chunk)) / downloadRate * float64(time.Second))
	w.Header().Set("Content-Length", strconv.Itoa(downloadBytes))
	for sent, next := 0, time.Now(); sent < downloadBytes; sent += len(chunk) {
		if _, err := w.Write(chunk); err != nil {
			return
		}
		if next = next.Add(each); time.Since(next) > each {
			next = time.Now()
		}
		time.Sleep(time.Until(next))
	}
}

func (r sandboxRig) download(ctx context.Context) error {
	server := httptest.NewServer(http.HandlerFunc(serveCapped))
	defer server.Close()
	policy := fmt.Sprintf("[[rule]]\naction = 'allow'\ntool = 'network'\ndomain = %q\n[[rule]]\naction = 'allow'\ntool = 'shell'\ncommand = 'curl *'\n",
		server.Listener.Addr())
	if err := os.WriteFile(filepath.Join(r.home, ".reins", "policy.toml"), []byte(policy), 0o600); err != nil {
		return err
	}
	var direct, proxied, tunnelled samples
	for range r.rounds {
		for _, way := range []struct {
			rates     *samples
			sandboxed bool
			flag      string
		}{{&direct, false, ""}, {&proxied, true, ""}, {&tunnelled, true, "--proxytunnel "}} {
			rate, err := r.downloadRate(ctx, way.sandboxed, way.flag+server.URL)
			if err != nil {
				return err
			}
			way.rates.add(rate / 1e6)
		}
	}
	ratio := min(proxied.median(), tunnelled.median()) / direct.median()
	fmt.Printf("A download: %s MB/s, through the proxy %s, by CONNECT %s. Ratio %.3f, target %.1f, met: %v\n",
		direct, proxied, tunnelled, ratio, downloadTarget, ratio >= downloadTarget)
	return os.Remove(filepath.Join(r.home, ".reins", "policy.toml"))
}

// downloadRate has an agent run curl, and returns the bytes a second that this reports.
func (r sandboxRig) downloadRate(ctx context.Context, sandboxed bool, target string) (rate float64, err error) {
	curl := model.Tool("Bash", map[string]any{"command": "curl -fsS -o /dev/null -w '%{size_download} %{speed_download}' " + target})
	if _, err := r.output(ctx, r.reins, runArgs(sandboxed, r.model.Script(model.Reply(curl)))...); err != nil {
		return 0, err
	}
	for _, request := range slices.Backward(r.model.Requests()) {
		if len(request.ToolResults) > 0 {
			var size float64
			if _, err := fmt.Sscan(request.ToolResults[0].Text, &size, &rate); err != nil || size != downloadBytes {
				return 0, fmt.Errorf("curl printed %q", request.ToolResults[0].Text)
			}
			break
		}
	}
	return rate, r.stopAll(ctx)
}
