package e2e_test

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/rig"
)

// repositoryKinds are ways to have a repository. The first script runs in its origin before any commit, and the second clones that.
var repositoryKinds = []struct{ name, origin, clone string }{
	{"plain", "", "git clone -q $origin repo"},
	{"filter", "echo '*.x filter=b64' >>.gitattributes; git config filter.b64.clean base64; git config filter.b64.smudge 'base64 -d'", "git clone -q -c filter.b64.clean=base64 -c filter.b64.smudge='base64 -d' $origin repo"},
	{"lfs", "GIT_CONFIG_GLOBAL=~/.config/git/config git lfs install; git lfs track '*.x'", "git clone -q $origin repo"},
	{"crlf", "echo '*.dos text eol=crlf' >>.gitattributes", "git clone -q $origin repo"},
	{
		"submodule", "git init -q -b main ../lib; (cd ../lib; echo lib >f; git add f; git commit -qm lib); git -c protocol.file.allow=always submodule -q add ~/lib lib",
		"git clone -q $origin repo",
	},
	{"sparse", "", "git clone -q $origin repo; git -C repo sparse-checkout set --sparse-index src 'a dir'"},
	{"partial", "git config uploadpack.allowFilter true", "git clone -q --filter=blob:none --sparse $origin repo; git -C repo sparse-checkout set src 'a dir'"},
}

var mergeKinds = []string{
	"git merge -q --no-edit reins/k",
	"git merge -q --squash reins/k; git commit -qm squashed",
	"git cherry-pick $(git merge-base HEAD reins/k)..reins/k",
	"true",
}

// TestGit_AgreesWithGit has each kind of repository once, and under make full with each kind of merge, twice over.
func TestGit_AgreesWithGit(t *testing.T) {
	t.Parallel()
	for seed := range 2 * len(repositoryKinds) * len(mergeKinds) {
		kind := repositoryKinds[seed%len(repositoryKinds)]
		t.Run(fmt.Sprint(kind.name, "-", seed), func(t *testing.T) {
			if seed >= len(repositoryKinds) {
				testkit.FullOnly(t)
			}
			if kind.name == "lfs" {
				needLFS(t)
			}
			d, e := desk{rig.WithStandIn(t)}, &fileEditor{Rand: rand.New(rand.NewPCG(uint64(seed), 1)), t: t}
			origin, repo, twin := d.Home+"/origin", d.Home+"/repo", d.Home+"/twin"
			d.WriteFile(".config/git/config", "")
			d.WriteFile("origin/.gitignore", "*.log\n")
			d.WriteFile("origin/outside/the cone", "left out of a sparse checkout\n")
			d.script(origin, "git init -q -b main\n"+kind.origin)
			for range 2 {
				e.edit(origin, 15)
				d.script(origin, commitAll)
			}
			d.script(d.Home, "origin=file://"+origin+"\n"+kind.clone)
			if e.IntN(3) > 0 {
				e.edit(repo, 4)
				d.script(repo, "git checkout -qb feature; "+commitAll)
			}
			base := d.script(repo, "git branch --show-current")
			d.Must("trust", repo)
			d.Up()

			id, tree := d.worktree("k", "--cwd", repo)
			d.script(repo, "git worktree add -q --detach "+twin)
			d.same("the checkout", filesIn(t, tree), filesIn(t, twin))
			if kind.name == "submodule" {
				d.script(tree, updateSubmodules)
				d.script(twin, updateSubmodules)
			}
			for _, step := range []string{commitAll, "git add -A", commitAll, "true"} {
				e.edit(tree, 6)
				d.script(tree, step)
				d.agreesWithGit(id, tree, base)
			}
			d.WriteFile("patch", d.Expect(0, "diff", id).Stdout)
			d.script(tree, "GIT_INDEX_FILE=~/index git diff --cached --binary --merge-base "+base+" | diff -a - ~/patch")
			d.script(twin, "git apply --whitespace=nowarn ../patch")
			d.same("the rebuilt tree", filesIn(t, twin), filesIn(t, tree))

			d.script(tree, commitAll+"; echo night >out.log")
			d.script(repo, "echo later >later; "+commitAll+"; "+mergeKinds[seed%len(mergeKinds)])
			d.agreesWithGit(id, tree, base)
			// A branch is merged if merging it would change nothing.
			merged := d.script(repo, "git merge -q --no-commit --no-ff reins/k >/dev/null 2>&1; git status --porcelain; git reset -q --hard") == ""
			d.same("merged", *rig.JSON[[]api.Worktree](d.Machine, "worktrees")[0].Merged, merged)
			if !merged {
				d.refuses("(branch_not_merged)", "worktrees", "release", "k")
				return
			}
			d.same("the ignored file", d.script(d.released("k"), "cat files/out.log"), "night")
		})
	}
}

const commitAll = "git add -A; git commit -qm work"

// agreesWithGit compares what reins says of a worktree with what git says. It leaves an index with all its files in ~/index.
func (d desk) agreesWithGit(id, tree, base string) {
	d.T.Helper()
	listed := rig.JSON[[]api.Worktree](d.Machine, "worktrees")[0]
	d.same("dirty", listed.Dirty, d.script(tree, "git status --porcelain") != "")
	d.same("ahead", fmt.Sprint(*listed.Ahead), d.script(tree, "git rev-list --count "+base+"..HEAD"))

	var got strings.Builder
	for _, f := range rig.JSON[api.Diff](d.Machine, "diff", id).Files {
		counts := fmt.Sprintf("%d\t%d\t", f.Added, f.Removed)
		if f.Omitted == api.OmittedBinary {
			counts = "-\t-\t"
		}
		if f.OldPath != "" {
			counts += "\x00" + f.OldPath + "\x00"
		}
		got.WriteString(counts + f.Path + "\x00")
	}
	want := d.script(tree, `cp "$(git rev-parse --git-path index)" ~/index; export GIT_INDEX_FILE=~/index
		git add -A 2>/dev/null; git diff --cached --numstat -z --merge-base `+base)
	d.same("the changed files", strings.Split(got.String(), "\x00"), strings.Split(strings.ToValidUTF8(want, "\uFFFD"), "\x00"))
}

// filesIn describes every file and symlink of a work tree.
func filesIn(t *testing.T, top string) map[string]string {
	files := map[string]string{}
	testkit.Check(t, filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case entry.Name() == ".git" || entry.IsDir():
		case entry.Type() == fs.ModeSymlink:
			files[path[len(top)+1:]] = "a link to " + testkit.Must(os.Readlink(path))
		default:
			executable := testkit.Must(entry.Info()).Mode()&0o100 != 0
			files[path[len(top)+1:]] = fmt.Sprintf("%x %t", sha256.Sum256(testkit.Must(os.ReadFile(path))), executable)
		}
		return nil
	}))
	return files
}

// fileEditor changes a work tree at random.
type fileEditor struct {
	*rand.Rand
	t    *testing.T
	made int
}

func (e *fileEditor) pick(from ...string) string { return from[e.IntN(len(from))] }

// name returns one that is new. The number at its start marks the file as the editor's own.
func (e *fileEditor) name(extension string) string {
	e.made++
	odd := e.pick("plain", "with space", "größe一", "caf\xe9", "new\nline", "tab\t", `q"uo\te`, "*?[", ":(top)", "\x1b[2J", " b/")
	return fmt.Sprintf("%s%03d%s%s", e.pick("", "src/", "src/deep/", "a dir/"), e.made, strings.TrimSuffix(odd, "/"), extension)
}

func (e *fileEditor) lines(path string) string {
	var text strings.Builder
	for range 1 + e.IntN(12) {
		if strings.HasSuffix(path, ".dos") {
			fmt.Fprintf(&text, "%d\r\n", e.Uint64())
			continue
		}
		odd := e.pick("", "", "é", "\xe9", "\x1b[1m", "\r", " ", "diff --git a/x b/x", "-- ", "++ ", "@@ -1 +1 @@", `\ No newline`)
		fmt.Fprintf(&text, "%s%d%s", odd, e.Uint64(), e.pick("\n", "\n", "\r\n", " \n", "\n\n"))
	}
	if strings.HasSuffix(path, ".dos") {
		return text.String()
	}
	return text.String() + e.pick("", "", "", "no end", "\x00\xff")
}

func (e *fileEditor) edit(top string, times int) {
	for range times {
		own := slices.DeleteFunc(slices.Sorted(maps.Keys(filesIn(e.t, top))), func(name string) bool {
			first := filepath.Base(name)[0]
			return first < '0' || first > '9'
		})
		if len(own) < 8 || e.IntN(5) == 0 {
			path := filepath.Join(top, e.name(e.pick(".txt", ".x", ".x", ".dos")))
			e.write(path, e.lines(path))
		} else {
			e.change(top, filepath.Join(top, e.pick(own...)))
		}
	}
}

func (e *fileEditor) write(path, content string) {
	testkit.Check(e.t, os.MkdirAll(filepath.Dir(path), 0o755))
	testkit.Check(e.t, os.WriteFile(path, []byte(content), 0o644))
}

func (e *fileEditor) change(top, path string) {
	info := testkit.Must(os.Lstat(path))
	content, _ := os.ReadFile(path) // a link leads nowhere
	how := e.IntN(9)
	if how > 2 || !info.Mode().IsRegular() {
		testkit.Check(e.t, os.Remove(path))
	}
	switch {
	case !info.Mode().IsRegular():
		e.write(path, e.lines(path))
	case how == 0:
		testkit.Check(e.t, os.Chmod(path, info.Mode()^0o111))
	case how <= 2:
		e.write(path, e.lines(path)+string(content))
	case how == 3:
		e.write(filepath.Join(top, e.name(filepath.Ext(path))), string(content))
	case how == 4:
		// No two links are alike: git cannot apply its own patch if that renames a link, and puts a folder in its place.
		testkit.Check(e.t, os.Symlink(fmt.Sprint(e.Uint64()), path))
	case how == 5:
		e.write(path, "")
	case how == 6 && filepath.Dir(path) != top: // at the top, a new folder would be outside a sparse checkout
		e.write(filepath.Join(path, "0inside.txt"), e.lines(""))
	case how == 7:
		e.write(path, string(content))
	}
}
