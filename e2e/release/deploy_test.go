//go:build release

package release_test

import (
	"net/http"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/pg"
	"github.com/reins/reins/internal/testkit/rig"
)

func installed(t *testing.T, name string) string {
	path, err := exec.LookPath(name)
	if err != nil {
		t.Skip(name + " is not installed")
	}
	return path
}

// This needs no engine.
func TestComposeAcceptsTheFile(t *testing.T) {
	compose, m := installed(t, "docker-compose"), rig.Bare(t)
	config := func() (string, error) {
		out, err := m.Command(compose, "--file", filepath.Join(root, "deploy", "compose.yaml"), "--env-file", "/dev/null", "config").CombinedOutput()
		return string(out), err
	}
	if out, err := config(); err == nil {
		t.Errorf("it takes no password:\n%s", out)
	}
	m.Env = append(m.Env, "POSTGRES_PASSWORD=dummy")
	rig.Contains(t, testkit.Must(config()), "hub1:", "hub2:", "PGPASSWORD: dummy", "context: "+root+"\n", filepath.Join(root, "deploy", "haproxy.cfg"))
}

// The replicas have the settings of compose.yaml and the Dockerfile, but for their addresses.
func TestTheBalancerHidesARollingRestart(t *testing.T) {
	haproxy, desk := installed(t, "haproxy"), rig.New(t)
	binary := filepath.Join(shell(t, `tar xzf "$1"`, artifact(t, runtime.GOOS+"_"+runtime.GOARCH, ".tar.gz")), "reins")
	front, database := "http://"+desk.Addr, pg.Database(t)
	machines, hubs := []*rig.Machine{rig.Bare(t), rig.Bare(t)}, []*rig.Daemon{}
	for _, m := range machines {
		m.Link("reins", binary)
		m.Env = append(m.Env, "REINS_DB="+database, "REINS_PUBLIC_URL="+front, "REINS_INSECURE_HTTP=true", "REINS_DRAIN_DELAY=3s", "REINS_LOG_FORMAT=json")
		hubs = append(hubs, m.Hub())
	}
	balancer := desk.Command(haproxy, "-db", "-f", filepath.Join(root, "deploy", "haproxy.cfg"))
	balancer.Env = []string{"BALANCER=" + desk.Addr, "HUB1=" + machines[0].Addr, "HUB2=" + machines[1].Addr}
	for _, name := range []string{"PREVIEWS", "PREVIEWS1", "PREVIEWS2"} {
		balancer.Env = append(balancer.Env, name+"="+rig.FreeAddr(t))
	}
	testkit.Check(t, balancer.Start())
	defer func() { _, _ = balancer.Process.Kill(), balancer.Wait() }()
	serves := func() bool {
		resp, err := http.Post(front+"/healthz", "", nil) // no client repeats a POST
		return err == nil && resp.Body.Close() == nil && resp.StatusCode < http.StatusInternalServerError
	}
	testkit.Eventually(t, "the balancer to serve", serves)

	desk.Link("reins", binary)
	desk.Env = append(desk.Env, "REINS_URL="+front, "REINS_TOKEN="+machines[0].Must("token", "create", "desk"))
	desk.Serve("host", "--hub", front, "--code", rig.JSON[api.PairCode](machines[1], "pair").Code)
	machines[0].AwaitOnline(true)
	desk.Wait(desk.Run(desk.Model.Script(model.Reply(model.Tool("Bash", map[string]any{"command": "echo once >>ran"})))), 10)

	for i, m := range machines {
		exited := make(chan int, 1)
		go func() { exited <- hubs[i].Signal(syscall.SIGTERM) }()
		testkit.Eventually(t, "a replica to drain", func() bool {
			if !serves() {
				t.Error("a request failed while a replica drained")
			}
			return len(exited) > 0
		})
		hubs[i] = m.Hub()
	}
	ask := rig.JSON[[]api.Ask](desk, "inbox")[0]
	desk.Must("approve", ask.ID)
	desk.Wait(ask.Session, 0)
	if ran := desk.ReadFile("work/ran"); ran != "once\n" {
		t.Errorf("the command wrote %q", ran)
	}
}
