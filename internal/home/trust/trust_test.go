package trust

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/testkit"
)

func TestHolds(t *testing.T) {
	dir, root := home.Dir(t.TempDir()), t.TempDir()
	at := func(name string) string { return filepath.Join(root, name) }
	testkit.Check(t, os.MkdirAll(at("ours/clone/.git"), 0o700))
	testkit.Check(t, os.WriteFile(at("ours/clone/.git/HEAD"), []byte("ref: refs/heads/main\n"), 0o600))
	state := fmt.Appendf(nil, `{"projects":{%q:{"hasTrustDialogAccepted":true},%q:{"hasTrustDialogAccepted":false}}}`, at("claudes"), at("seen"))
	testkit.Check(t, os.WriteFile(at("state.json"), state, 0o600))
	for _, name := range []string{"ours", "dropped", "dropped"} {
		testkit.Check(t, Set(dir, at(name), true))
	}
	testkit.Check(t, Set(dir, at("dropped"), false))

	for name, want := range map[string]bool{
		"ours": true, "ours/below": true, "claudes/below": true,
		".": false, "ours-too": false, "ours/clone": false, "ours/clone/below": false, "seen": false, "dropped": false,
	} {
		if got, err := Holds(dir, at("state.json"), at(name)); got != want || err != nil {
			t.Errorf("%s: got %v, %v, want %v", name, got, err, want)
		}
	}
	testkit.Check(t, os.WriteFile(at("state.json"), state[:len(state)-1], 0o600))
	if got, _ := Holds(dir, at("state.json"), at("claudes")); got {
		t.Error("a broken state file gave trust")
	}
}

func TestAnUnreadableListTrustsNothingAndIsKept(t *testing.T) {
	for _, content := range []string{`{"version":2,"folders":["/a"]}`, `{"version":1,"folders":["/a"]`} {
		dir := home.Dir(t.TempDir())
		testkit.Check(t, dir.WriteFile(fileName, []byte(content)))
		if got, err := Holds(dir, "", "/a"); got || err == nil {
			t.Errorf("%s: got %v, %v", content, got, err)
		}
		err := Set(dir, "/b", true)
		if data, _ := os.ReadFile(dir.Path(fileName)); err == nil || string(data) != content {
			t.Errorf("%s became %s: %v", content, data, err)
		}
	}
}
