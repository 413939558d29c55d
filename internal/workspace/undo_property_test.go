//go:build linux

package workspace

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/testkit"
)

var oddNames = []string{"a", "A", "b.txt", "c.bin", "d.up", "-rf", "sp ace", "new\nline", "caf\xe9", "ü", `q"'\`, "*", ":(top)x", "t\tab", "? x"}

// randomScript returns some changes, of the kinds that an agent or its commands could make.
func randomScript(random *rand.Rand, steps int) string {
	path := func() string {
		parts := make([]string, 1+random.IntN(3))
		for i := range parts {
			parts[i] = oddNames[random.IntN(len(oddNames)/(len(parts)-i))] // few folders, so that names collide
		}
		return text.ShellQuote("./" + strings.Join(parts, "/"))
	}
	// room makes the way to a path, whatever is there.
	script := `room() { rm -rf "$1" 2>/dev/null; d=${1%/*}; while [ "$d" != . ]; do [ -d "$d" ] && [ ! -L "$d" ] || rm -f "$d"; d=${d%/*}; done
		mkdir -p "${1%/*}"; }; set +e; export GIT_LITERAL_PATHSPECS=1` + "\n"
	var lines []string
	for range steps {
		p, n := path(), random.IntN(1000)
		choices := []string{
			fmt.Sprintf("room %s; echo %d >%[1]s", p, n), fmt.Sprintf(`room %s; printf 'a%d\r\nb\n' >%[1]s`, p, n),
			fmt.Sprintf(`room %s; printf '\0%d' >%[1]s`, p, n), fmt.Sprintf("room %s; ln -s %s %[1]s", p, path()),
			fmt.Sprintf("room %s; echo 1 >%[1]s; chmod %s %[1]s", p, []string{"755", "600", "444", "750"}[n%4]),
			"rm -rf " + p, fmt.Sprintf("mv %s %s", p, path()), "git add -A", "git add " + p, "git rm -qr --cached " + p,
			"git add -A; git commit -qm agent", "git commit -qm staged", "git commit -q --amend -m again", "git reset -q --hard HEAD~",
			fmt.Sprint("git checkout -qb branch", n), "git update-index --assume-unchanged b.txt", "git checkout -q .",
		}
		lines = append(lines, "{ "+choices[random.IntN(len(choices))]+"; } 2>/dev/null\n")
	}
	return script + strings.Join(lines, "") + "true"
}

func TestUndo_AndRedoRestoreAnyTreeExactly(t *testing.T) {
	seeds := 3
	if testkit.Full() {
		seeds = 40
	}
	if _, err := exec.LookPath("git-lfs"); err != nil {
		testkit.Missing(t, "git-lfs")
	}
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			s, random := emptySite(t).session("s", "shop"), rand.New(rand.NewPCG(seed, 0))
			if seed%3 == 1 {
				s.sh("shop", `git lfs install; git config filter.up.clean 'tr a-z A-Z'; git config core.autocrlf true
					printf '*.bin filter=lfs -text\n*.up filter=up\n*.txt text eol=crlf\n' >.gitattributes`)
			}
			if seed%3 != 2 { // else it has no commit yet
				s.sh("shop", "echo a | tee b.txt c.bin >d.up; git add .; git commit -qm first; rm b.txt; git checkout -q .")
			}
			if seed%6 == 3 {
				s.tree("k", "")
				s.dir = filepath.Join("trees", "k")
			}
			s.sh(s.dir, randomScript(random, 10))
			states := []string{s.state()}
			for range 3 {
				s.turn(randomScript(random, 10))
				states = append(states, s.state())
			}
			for _, to := range []int{2, 0} {
				testkit.Same(t, "left", testkit.Must(s.undo(&to, false)).Left, nil)
				testkit.Same(t, fmt.Sprint("undone to ", to), s.state(), states[to])
			}
			for _, to := range []int{2, 3} {
				testkit.Must(s.redo())
				testkit.Same(t, fmt.Sprint("redone to ", to), s.state(), states[to])
			}
		})
	}
}
