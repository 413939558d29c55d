//go:build linux || darwin

package keeper

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
)

const (
	shortGrace = 100 * time.Millisecond
	// stubborn prints its pid and ends only by SIGKILL.
	stubborn = `'trap "" TERM; echo $$; exec sleep 600'`
)

func TestStop_TermsTheAgentFirst(t *testing.T) {
	for name, stop := range map[string]func(*run) error{
		"Stop":    func(r *run) error { return r.conn.Stop() },
		"End":     func(r *run) error { return End(patient(r), r.dir) },
		"SIGTERM": func(r *run) error { return r.keeper().Signal(syscall.SIGTERM) },
	} {
		t.Run(name, func(t *testing.T) {
			spec := sh(`sleep 600 & trap 'kill -0 $! && echo child lives; exit 7' TERM; echo $!; wait`)
			spec.Grace = testkit.Patience
			r := start(t, spec)
			child := r.process()
			testkit.Check(t, stop(r))
			r.expect("stop", "line child lives", `exit {"code":7,"stopped":true}`)
			r.nothingLeft(child)
		})
	}
}

func TestTree_EndsWithTheAgent(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only a subreaper can find a daemon that dropped the marker")
	}
	for _, want := range []Status{{}, {Code: -1, Signal: "SIGKILL", Stopped: true}} {
		spec := sh(`trap "" TERM; "$SELF" daemon ` + stubborn + `; read x || exec sleep 600`)
		spec.Grace = shortGrace
		r := start(t, spec)
		daemon := r.process()
		if want.Stopped {
			testkit.Check(t, r.conn.Stop())
		} else {
			testkit.Check(t, r.conn.Write(1, []byte("\n")))
		}
		same(t, r.exit(), want)
		r.nothingLeft(daemon)
	}
}

func TestAgent_SignalToItsGroupSparesTheKeeper(t *testing.T) {
	start(t, sh("kill -KILL 0")).expect(`exit {"code":-1,"signal":"SIGKILL"}`)
}

func TestExit_DoesNotWaitForAnOutsiderOnThePipe(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs /proc to get at the pipe")
	}
	r := start(t, sh("echo $$; read x; echo last"))
	pipe := testkit.Must(os.OpenFile(fmt.Sprintf("/proc/%d/fd/1", r.process().PID), os.O_WRONLY, 0))
	defer closeAll(pipe)
	testkit.Check(t, r.conn.Write(1, []byte("\n")))
	r.expect("stdin 1", "line last", `exit {"code":0}`)
}

func TestEnd_FindsTheOrphansOfADeadKeeper(t *testing.T) {
	bystander := start(t, sh("echo $$; read x")).process()
	note := filepath.Join(t.TempDir(), "note")
	// A stray is known only by the marker, the agent only by its recorded pid,
	// and its child only by descent.
	spec := sh(`(sleep 600 & echo $!); exec env -u REINS_RUN sh -c "$AGENT"`)
	spec.Env = append(spec.Env, "NOTE="+note, `AGENT=trap 'echo term >"$NOTE"; exit' TERM; echo $$; sh -c `+stubborn+` & wait`)
	r := start(t, spec)
	stray, agent, child := r.process(), r.process(), r.process()
	r.killKeeper()
	same(t, agent.Running(), true)
	testkit.Check(t, Start(testExe, r.dir, spec))
	same(t, Alive(r.dir), false)

	testkit.Check(t, End(patient(t), r.dir))
	r.nothingLeft(stray, agent, child)
	same(t, string(testkit.Must(os.ReadFile(note))), "term\n")
	same(t, bystander.Running(), true)
}

func TestEnd_LeavesARecycledPIDAlone(t *testing.T) {
	other := start(t, sh("echo $$; read x")).process()
	for _, record := range []string{
		fmt.Sprintf(agentFormat, other.PID, other.Start-1, proc.Boot()),
		fmt.Sprintf(agentFormat, other.PID, other.Start, "an earlier boot"),
		strconv.Itoa(other.PID),
	} {
		dir := newDir(t)
		testkit.Check(t, End(patient(t), dir)) // not even a folder
		testkit.Check(t, os.Mkdir(dir, 0o700))
		testkit.Check(t, os.WriteFile(filepath.Join(dir, agentFile), []byte(record), 0o600))
		testkit.Check(t, End(patient(t), dir))
		same(t, other.Running(), true)
	}
}

func TestEnd_HonoursItsContext(t *testing.T) {
	spec := sh(`sleep 600 & trap "echo term" TERM; echo $$; wait; wait`)
	spec.Grace = testkit.Patience
	r := start(t, spec)
	agent := r.process()
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- End(ctx, r.dir) }()
	r.expect("stop", "line term")
	cancel()
	is(t, <-done, context.Canceled)
	testkit.Check(t, agent.Signal(syscall.SIGKILL))
}

func TestClaude_LeavesNothingWhenEndedInBash(t *testing.T) {
	claude := testkit.Claude(t)
	for name, end := range map[string]func(*run){
		"Stop": func(r *run) {
			testkit.Check(r, r.conn.Stop())
			same(r, r.exit(), Status{Code: 143, Stopped: true})
		},
		"agent killed": func(r *run) {
			testkit.Check(r, testkit.Must(Agent(r.dir)).Signal(syscall.SIGKILL))
			same(r, r.exit(), Status{Code: -1, Signal: "SIGKILL"})
		},
		"keeper killed": func(r *run) {
			r.killKeeper()
			testkit.Check(r, End(patient(r), r.dir))
		},
	} {
		t.Run(name, func(t *testing.T) {
			llm, work := model.Start(t), t.TempDir()
			prompt := llm.Script(model.Reply(model.Tool("Bash", map[string]any{"command": "sh nap.sh"})))
			testkit.Check(t, os.WriteFile(filepath.Join(work, "nap.sh"), []byte("echo $$ >pid; exec sleep 600\n"), 0o600))
			r := start(t, Spec{
				Path: claude, Dir: work, Env: testkit.Env(t.TempDir(), llm.URL),
				Args: strings.Fields("--input-format stream-json --output-format stream-json --verbose " +
					"--permission-mode default --allowedTools Bash --setting-sources= --strict-mcp-config"),
			})
			testkit.Check(t, r.conn.Write(1, fmt.Appendf(nil, `{"type":"user","message":{"role":"user","content":%q}}`+"\n", prompt)))
			var sleep proc.Process
			testkit.Eventually(t, "Claude runs sleep", func() bool {
				text, _ := os.ReadFile(filepath.Join(work, "pid"))
				pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
				sleep, _ = proc.Find(pid)
				return sleep.Running()
			})
			if marked := testkit.Must(proc.WithEnv(marker(r.dir))); len(marked) < 2 {
				t.Fatalf("only %v carry the marker, want Claude and its tool", marked)
			}
			end(r)
			r.nothingLeft(sleep)
		})
	}
}

func TestReset_LetsAnotherAgentStart(t *testing.T) {
	r := start(t, sh(`sleep 600 & echo $!; wait`))
	child, kept := r.process(), filepath.Join(r.dir, "attachment")
	testkit.Check(t, os.WriteFile(kept, nil, 0o600))
	for range 2 {
		testkit.Check(t, Reset(patient(t), r.dir))
	}
	r.nothingLeft(child)

	testkit.Check(t, Start(testExe, r.dir, sh(`echo second`)))
	adopt(t, r.dir, Cursor{}).expect("line second", `exit {"code":0}`)
	testkit.Must(os.Stat(kept))
	testkit.Check(t, Reset(patient(t), filepath.Join(r.dir, "missing")))
}
