//go:build release

// Package release_test checks what `make release` has put in dist, as people would install it.
package release_test

import (
	"crypto/sha256"
	"debug/buildinfo"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

var root = testkit.Must(testkit.Root())

func version(t *testing.T) string {
	var metadata struct{ Version string }
	testkit.Check(t, json.Unmarshal(testkit.Must(os.ReadFile(filepath.Join(root, "dist", "metadata.json"))), &metadata))
	return metadata.Version
}

func artifact(t *testing.T, target, extension string) string {
	return filepath.Join(root, "dist", "reins_"+version(t)+"_"+target+extension)
}

// shell runs a line in a new folder, and returns that.
func shell(t *testing.T, line string, args ...string) string {
	t.Helper()
	cmd := exec.Command("sh", append([]string{"-ec", line, "sh"}, args...)...)
	cmd.Dir = t.TempDir()
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", line, err, out)
	}
	return cmd.Dir
}

func TestEveryTargetIsBuiltAndSummed(t *testing.T) {
	sums := string(testkit.Must(os.ReadFile(filepath.Join(root, "dist", "checksums.txt"))))
	unpack := map[string]string{".tar.gz": `tar xzf "$1"`, ".zip": `unzip -q "$1"; mv reins.exe reins`, ".deb": `dpkg-deb -x "$1" .; mv usr/bin/reins usr/share/doc/reins/docs .`}
	for name := range strings.FieldsSeq("linux_amd64.tar.gz linux_arm64.tar.gz darwin_amd64.tar.gz darwin_arm64.tar.gz windows_amd64.zip linux_amd64.deb linux_arm64.deb") {
		target, extension, _ := strings.Cut(name, ".")
		path := artifact(t, target, "."+extension)
		rig.Contains(t, sums, fmt.Sprintf("%x  %s\n", sha256.Sum256(testkit.Must(os.ReadFile(path))), filepath.Base(path)))
		info := testkit.Must(buildinfo.ReadFile(filepath.Join(shell(t, unpack["."+extension]+"; test -f docs/install.md", path), "reins")))
		goos, goarch, _ := strings.Cut(target, "_")
		for key, value := range map[string]string{"GOOS": goos, "GOARCH": goarch, "CGO_ENABLED": "0"} {
			if !slices.Contains(info.Settings, debug.BuildSetting{Key: key, Value: value}) {
				t.Errorf("%s was not built with %s=%s", name, key, value)
			}
		}
	}
}

func TestTheArchive(t *testing.T) {
	dir := shell(t, `tar xzf "$1"`, artifact(t, runtime.GOOS+"_"+runtime.GOARCH, ".tar.gz"))
	doesTheJob(t, filepath.Join(dir, "reins"), "reins v"+version(t)+" ")
}

func TestTheDebianPackage(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it is for Linux")
	}
	dir := shell(t, `dpkg-deb -x "$1" .`, artifact(t, "linux_"+runtime.GOARCH, ".deb"))
	doesTheJob(t, filepath.Join(dir, "usr/bin/reins"), "reins v"+version(t)+" ")
}

// The clone has what is committed, and is gone before its binary runs.
func TestABuildOfAClone(t *testing.T) {
	dir := shell(t, `git clone -q "$1" clone; cd clone; GOFLAGS=-buildvcs=true make build; mv bin/reins ..; cd ..; rm -rf clone`, "file://"+root)
	doesTheJob(t, filepath.Join(dir, "reins"), "reins v")
}

func doesTheJob(t *testing.T, binary, version string) {
	m := rig.New(t)
	m.Link("reins", binary)
	rig.Contains(t, m.Must("version"), version)
	rig.Contains(t, m.Must("up", "--detach", "--listen", m.Addr), "#/signin/")
	app, err := http.Get("http://" + m.Addr + "/")
	testkit.Check(t, err)
	defer app.Body.Close()
	rig.Contains(t, string(testkit.Must(io.ReadAll(app.Body))), "<script")
	id := m.Run(m.Model.Script(model.Reply(model.Tool("Bash", map[string]any{"command": "echo $((6*7)) >answer"})), model.Reply(model.Text("It is written."))))
	m.Wait(id, 10)
	if m.Exists("work/answer") {
		t.Error("the command ran without a yes")
	}
	m.Must("approve", m.AwaitAsk(id).ID)
	m.Wait(id, 0)
	rig.Contains(t, m.ReadFile("work/answer")+m.Must("logs", id), "42\n", "It is written.")
	m.Must("doctor")
	m.Must("down")

	screen := m.Terminal("demo")
	m.Env = append(m.Env, "REINS_HOME="+regexp.MustCompile(`REINS_HOME=(\S+)`).FindStringSubmatch(screen.Await("Ctrl-C ends the demo"))[1])
	fix := rig.JSON[[]api.Session](m, "ls")[2].ID
	for range 2 {
		m.Wait(fix, 10)
		m.Must("approve", rig.JSON[[]api.Ask](m, "inbox", "--session", fix)[0].ID)
	}
	m.Wait(fix, 0)
	rig.Contains(t, m.Must("logs", fix), "Fixed and committed")
	screen.Keys("C-c")
	screen.Await("[exit 0]")
}
