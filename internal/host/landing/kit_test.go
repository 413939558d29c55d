//go:build unix

package landing

import (
	"context"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/host/checks"
	"github.com/reins/reins/internal/host/launch"
	"github.com/reins/reins/internal/host/run"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/workspace"
)

// shop is a repository with real git, in a scratch home.
type shop struct {
	t    *testing.T
	home string
	workspace.Provider
}

func newShop(t *testing.T, script string) shop {
	home := testkit.Must(filepath.EvalSymlinks(t.TempDir()))
	for name, value := range map[string]string{"HOME": home, "XDG_CONFIG_HOME": home, "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": home + "/.gitconfig"} {
		t.Setenv(name, value)
	}
	s := shop{t, home, workspace.Home(home + "/reins").Provider(home + "/shop")}
	s.shIn(home, `printf '[user]\nname = Ann\nemail = ann@example.invalid\n[protocol "file"]\nallow = always\n' >.gitconfig
		git init -q -b main shop; cd shop; seq 20 >a; echo b >b; echo '*.log' >.gitignore; git add .; git commit -qm first; `+script)
	return s
}

func (s shop) shIn(dir, script string) string {
	s.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.t.Fatalf("%s: %v: %s", script, err, out)
	}
	return strings.TrimRight(string(out), "\n")
}

// sh runs a script in the person's checkout.
func (s shop) sh(script string) string {
	s.t.Helper()
	return s.shIn(s.Repository, script)
}

// task makes a worktree, does some work there, and returns a job that would land it.
func (s shop) task(key, script string) *fakeJob {
	s.t.Helper()
	j := &fakeJob{shop: s, key: key, top: testkit.Must(s.Provision(s.t.Context(), key)), request: link.Land{Title: "Do " + key}}
	j.sh(script)
	return j
}

// fakeJob keeps what a host would, and runs each command once.
type fakeJob struct {
	shop     shop
	key, top string
	request  link.Land
	setup    string
	checks   string // the command
	denied   string // a word
	confined bool

	saved    []byte
	outcomes map[string]run.CommandOutcome
	ran      []string
	crashes  func(step string) bool
	waits    chan struct{} // closed when it has to wait for its turn
}

type crash struct{}

func (j *fakeJob) sh(script string) string {
	j.shop.t.Helper()
	return j.shop.shIn(j.top, script)
}

// try performs the job as a new host would, and reports whether that has lived to see its end.
func (j *fakeJob) try() (result api.Landing, failure *api.Failure, ended bool) {
	defer func() {
		if p := recover(); p != nil && p != (crash{}) {
			panic(p)
		}
	}()
	l := &lander{job: j, request: j.request, sandboxed: j.confined, confined: j.confined}
	l.git = workspace.Landing{
		Spot: workspace.Spot{Provider: j.shop.Provider, Key: j.key}, Protected: func(path string) bool { return filepath.Base(path) == "secret" },
	}
	if j.saved != nil {
		testkit.Check(j.shop.t, json.Unmarshal(j.saved, &l.state))
	}
	failure = l.land(j.shop.t.Context())
	return l.Result, failure, true
}

// land is a new request.
func (j *fakeJob) land() (api.Landing, *api.Failure) {
	j.saved, j.outcomes, j.ran = nil, nil, nil
	result, failure, _ := j.try()
	return result, failure
}

func (j *fakeJob) lands() api.Landing {
	j.shop.t.Helper()
	result, failure := j.land()
	if failure != nil || result.Kept != nil {
		j.shop.t.Fatalf("landing %s: %+v, %+v", j.key, failure, result.Kept)
	}
	return result
}

// fails also requires that the person's checkout is as it was.
func (j *fakeJob) fails(code string, words ...string) api.Landing {
	t := j.shop.t
	t.Helper()
	const look = "git rev-parse main; git status --porcelain --ignored -uall; git diff; git diff --cached"
	before := j.shop.sh(look)
	result, failure := j.land()
	if failure == nil || failure.Code != code {
		t.Fatalf("landing %s: got %+v, want %s", j.key, failure, code)
	}
	for _, word := range words {
		if !strings.Contains(failure.Message, word) {
			t.Errorf("%q lacks %q", failure.Message, word)
		}
	}
	testkit.Same(t, "the checkout after "+failure.Message, j.shop.sh(look), before)
	return result
}

func (j *fakeJob) step(name string) {
	if j.crashes != nil && j.crashes(name) {
		panic(crash{})
	}
}

func (j *fakeJob) Save(_ context.Context, state any, _ ...func(*run.Worker)) *api.Failure {
	j.step("before the save that follows " + string(j.saved))
	j.saved = testkit.Must(json.Marshal(state))
	j.step("after saving " + string(j.saved))
	return nil
}

func (j *fakeJob) Run(_ context.Context, c run.JobCommand) (run.CommandOutcome, *api.Failure) {
	if outcome, ok := j.outcomes[c.Name]; ok {
		return outcome, nil
	}
	cmd := exec.Command("sh", "-c", c.Line)
	if cmd.Dir = c.Cwd; c.Cwd == "" {
		cmd.Dir = j.top
	}
	out, _ := cmd.CombinedOutput()
	if j.outcomes == nil {
		j.outcomes = map[string]run.CommandOutcome{}
	}
	j.outcomes[c.Name] = run.CommandOutcome{Exit: launch.Exit{Code: cmd.ProcessState.ExitCode(), How: "exited"}, Tail: string(out)}
	j.ran = append(j.ran, c.Name)
	j.step("after " + c.Name)
	return j.outcomes[c.Name], nil
}

func (j *fakeJob) Permit(_ context.Context, p run.Permission) (bool, *api.Failure) {
	if j.denied != "" && strings.Contains(p.Command, j.denied) {
		return false, &api.Failure{Code: api.CodeCommandDenied, Message: p.Command}
	}
	return false, nil
}

func (j *fakeJob) Notice(context.Context, api.Level, string, string) *api.Failure {
	close(j.waits)
	return nil
}

func (j *fakeJob) Cancelled() *api.Failure        { return nil }
func (j *fakeJob) WhenCancelled() <-chan struct{} { return nil }

func (j *fakeJob) admit(bool, string) (checks.Plan, *api.Failure) {
	return checks.Plan{Command: j.checks}, nil
}

func (j *fakeJob) check(ctx context.Context, name string, plan checks.Plan) (*api.CheckResult, string, *api.Failure) {
	if outcome, _ := j.Run(ctx, run.JobCommand{Name: name, Line: plan.Command}); !outcome.Succeeded() {
		return nil, outcome.Tail, &api.Failure{Code: api.CodeCheckFailed}
	}
	return &api.CheckResult{Passed: true, Tree: plan.Tree}, "", nil
}

func (j *fakeJob) tearDown(ctx context.Context) *api.Failure {
	_, failure := j.Run(ctx, run.JobCommand{Name: "teardown", Line: "true"})
	return failure
}

func (j *fakeJob) setUp(ctx context.Context, name string) (*run.CommandOutcome, *api.Failure) {
	if j.setup == "" {
		return nil, nil
	}
	outcome, failure := j.Run(ctx, run.JobCommand{Name: name, Line: j.setup})
	return &outcome, failure
}
