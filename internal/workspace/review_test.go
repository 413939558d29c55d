//go:build unix

package workspace

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	wire "github.com/reins/reins/wire/link"
)

func summary(diff api.Diff) (rows []string) {
	for _, f := range diff.Files {
		row := fmt.Sprintf("%s %s +%d -%d %s%s", f.Status, f.Path, f.Added, f.Removed, f.OldPath, f.Omitted)
		if f.Cut {
			row += "cut"
		}
		rows = append(rows, strings.TrimSpace(row))
	}
	return rows
}

func (s site) diff(dir, base, only string) api.Diff {
	s.t.Helper()
	r := Repository{Root: s.home + "/" + dir, Protected: func(path string) bool { return strings.HasSuffix(path, ".env") }}
	diff, err := r.Diff(s.t.Context(), base, only)
	if err != nil {
		s.t.Fatal(err)
	}
	return diff
}

func TestDiffAppliesToItsBase(t *testing.T) {
	s := newSite(t)
	s.sh("shop", "seq 100 140 >moved; seq 200 240 >dragged; for f in gone link mode same folder; do echo $f >$f; done; git add .; git commit -qm more")
	path := s.tree("k", `git mv moved 'moved here'; echo 21 >>a.txt; git commit -qam work; echo 22 >>a.txt
		mv dragged dropped; echo 241 >>dropped; rm gone link folder; ln -s ../../.gitconfig link; chmod +x mode; touch -t 200001010000 same
		mkdir folder; printf 'no end' >folder/new; touch empty ignored.log; echo 'diff --git a/gone b/gone' >staged; git add staged`)
	for _, name := range []string{"-rf", `:(top)*`, "a\nb", "q\"\\\t", "größe 一"} {
		testkit.Same(t, name, os.WriteFile(path+"/"+name, []byte(name[:1]+"x\r\n"), 0o600), nil)
	}
	s.sh("shop", "echo later >later; git add .; git commit -qm later")
	const state = "find .git -type f -exec cksum {} + | sort"
	before := s.sh("shop", state)

	diff := s.diff("trees/k", "", "")
	testkit.Same(t, "the repository", s.sh("shop", state), before)
	testkit.Same(t, "base", []string{diff.Branch, diff.Base, diff.Commit}, []string{"shop/k", "main", s.sh("shop", "git rev-parse HEAD~")})
	testkit.Same(t, "files", summary(diff), []string{
		"added -rf +1 -0", "added :(top)* +1 -0", "added a\nb +1 -0", "modified a.txt +2 -0", "renamed dropped +1 -0 dragged", "added empty +0 -0",
		"deleted folder +0 -1", "added folder/new +1 -0", "deleted gone +0 -1", "added größe 一 +1 -0", "modified link +1 -1", "modified mode +0 -0",
		"renamed moved here +0 -0 moved", "added q\"\\\t +1 -0", "added staged +1 -0",
	})
	var patch strings.Builder
	for _, f := range diff.Files {
		patch.WriteString(f.Patch)
	}
	testkit.Same(t, "write", os.WriteFile(s.home+"/patch", []byte(patch.String()), 0o600), nil)
	const tree = "git add -A; git write-tree"
	for _, i := range []int{1, 4} {
		testkit.Same(t, "alone", s.diff("trees/k", "", diff.Files[i].Path).Files, diff.Files[i:i+1])
	}
	testkit.Same(t, "uncommitted", summary(s.diff("trees/k", "HEAD", "a.txt")), []string{"modified a.txt +1 -0"})
	testkit.Same(t, "a folder", summary(s.diff("trees/k/folder", "", "")), []string{"added new +1 -0"})
	testkit.Same(t, "a folder's patch", strings.HasSuffix(s.diff("trees/k/folder", "", "new").Files[0].Patch, "+no end\n\\ No newline at end of file\n"), true)
	testkit.Same(t, "applied", s.sh("shop", "git checkout -q HEAD~; git apply --whitespace=nowarn ../patch;"+tree), s.sh("trees/k", tree))

	for _, base := range []string{"nowhere", "--output=x", "^main"} {
		_, err := Repository{Root: path}.Diff(t.Context(), base, "")
		refused(t, base, err, ReadFailed, api.CodeInvalid)
	}
	_, err := Repository{Root: path}.Diff(t.Context(), "", "../../.gitconfig")
	refused(t, "outside", err, ReadFailed, api.CodeNotFound)
	_, err = Repository{Root: s.home}.Diff(t.Context(), "", "")
	refused(t, "no repository", err, ReadFailed, api.CodeNoRepository)
}

func TestDiffBases(t *testing.T) {
	s := emptySite(t)
	s.sh("shop", "echo a >a; git add a; echo b >b")
	check := func(dir, base string, files int) {
		t.Helper()
		diff := s.diff(dir, "", "")
		testkit.Same(t, "base and files", []any{diff.Base, len(diff.Files)}, []any{base, files})
	}
	check("shop", "", 2)
	s.sh("shop", "git commit -qm a")
	check("shop", "HEAD", 1)
	s.sh("shop", "git update-ref refs/remotes/origin/main HEAD; git add b; git commit -qm b")
	check("shop", "origin/main", 1)
	s.tree("k", "echo c >c; git add c; git commit -qm c")
	check("trees/k", "main", 1)
	s.sh("shop", "git update-ref -d refs/remotes/origin/main; git branch -m trunk")
	check("trees/k", "main-worktree/HEAD", 1)
	s.sh("shop", "echo other >c; git add c; git commit -qm c; ! git merge shop/k")
	testkit.Same(t, "a conflict", summary(s.diff("shop", "", "")), []string{"modified c +4 -0"})
}

func TestDiffSeesPastTheRepositorysSettings(t *testing.T) {
	s := newSite(t)
	s.sh("shop", `mkdir sparse; touch b sparse/c; git add .; git commit -qm more
		git config diff.noprefix true; git config color.ui always; git config diff.relative true; git config core.splitIndex true
		git update-index --assume-unchanged a.txt; git update-index --skip-worktree b sparse/c; echo x | tee -a a.txt b; rm -r sparse`)
	testkit.Same(t, "files", summary(s.diff("shop", "", "")), []string{"modified a.txt +1 -0", "modified b +1 -0"})
}

func TestDiffMarksWhatItLeavesOut(t *testing.T) {
	s := newSite(t)
	s.sh("shop", `seq 50 90 >old.env; git add .; git commit -qm env; mv old.env plain; echo TOKEN=1 >.env; printf 'a\0b' >binary; git init -q nested; mkfifo pipe
		head -c 9000000 /dev/zero | tr '\0' x >huge; cp huge a.txt; head -c 200000 huge >line; seq 40000 >long; printf 'caf\351\n' >z`)
	diff := s.diff("shop", "", "")
	testkit.Same(t, "files", summary(diff), []string{
		"added .env +0 -0 protected", "modified a.txt +0 -0 too_large", "added binary +0 -0 binary", "added huge +0 -0 too_large", "added line +1 -0 cut",
		"added long +40000 -0 cut", "added nested +0 -0 repository", "renamed plain +0 -0 old.envprotected", "added z +1 -0",
	})
	for _, f := range diff.Files {
		if (f.Patch == "") != (f.Omitted != "") || len(f.Patch) > maxPatchBytes {
			t.Errorf("%s has a patch of %d bytes", f.Path, len(f.Patch))
		}
	}
	testkit.Same(t, "alone", summary(s.diff("shop", "", "long")), []string{"added long +40000 -0"})
	testkit.Same(t, "protected, alone", s.diff("shop", "", ".env").Files[0].Patch, "")

	s = newSite(t)
	for i := range MaxDiffFiles + 5 {
		testkit.Same(t, "write", os.WriteFile(fmt.Sprintf("%s/f%04d", s.Repository, i), []byte(strings.Repeat("\x01", 1000)), 0o600), nil)
	}
	diff = s.diff("shop", "", "")
	encoded, _ := json.Marshal(diff)
	testkit.Same(t, "many", []any{len(diff.Files), diff.More, diff.Files[0].Cut, diff.Files[MaxDiffFiles-1].Cut, len(encoded) < 8<<20}, []any{MaxDiffFiles, 5, false, true, true})
}

func TestRepositoryIsAJail(t *testing.T) {
	s := emptySite(t)
	s.sh("shop", `rm -rf .git; mkdir d ../shop-2; printf 'aä' >d/f; echo secret | tee .env >../shop-2/key; printf 'a\0' >binary; mkfifo pipe
		ln -s ../shop-2 out; ln -s "$PWD/d/f" in; ln -s .env alias; ln -s loop loop; ln -s ../shop-2/none dangling; ln -s shop ../linked`)
	r := Repository{Root: s.home + "/linked", Protected: func(path string) bool { return strings.HasSuffix(path, ".env") }}
	for code, paths := range map[string][]string{
		api.CodePathEscape:     {"..", "../shop-2/key", "d/../../shop-2/key", s.home + "/shop-2/key", "out/key", "out/none", "out", "d\x00"},
		api.CodePathProtected:  {".env", "alias", "d/../.env", "none.env"},
		api.CodeNotFound:       {"none"},
		api.CodeFileUnreadable: {"pipe", "loop", "dangling", "d/f/x"},
	} {
		reason := map[string]wire.Reason{api.CodePathEscape: PathEscape, api.CodePathProtected: PathProtected, api.CodeNotFound: ReadFailed, api.CodeFileUnreadable: ReadFailed}[code]
		for _, path := range paths {
			file, err := r.Read(path, 100)
			refused(t, "read "+path, err, reason, code)
			testkit.Same(t, "read "+path, file, wire.RepositoryReadResult{Refusal: RefusalOf(err)})
			_, err = r.List(path, 0, 500)
			refused(t, "list "+path, err, reason, code)
		}
	}
	_, err := r.Read("binary", 1)
	refused(t, "binary", err, ReadFailed, api.CodeFileBinary)
	_, err = r.Read("d", 1)
	refused(t, "a folder", err, ReadFailed, api.CodeFileUnreadable)

	for limit, want := range map[int]string{2: "a", 3: "aä"} {
		file, _ := r.Read("in", limit)
		testkit.Same(t, "read", file, wire.RepositoryReadResult{Text: &want, SizeBytes: 3, Truncated: limit == 2})
	}
	for skip, want := range []string{".env 7 binary 2 true", "binary 2 d 0 false"} {
		list, _ := r.List("", skip, 2)
		a, b := list.Entries[0], list.Entries[1]
		testkit.Same(t, "list", fmt.Sprintln(a.Name, a.SizeBytes, b.Name, b.SizeBytes, list.Truncated), want+"\n")
	}
}

func TestANewFileHasItsLinesWhereGitIgnoresTimes(t *testing.T) {
	s := newSite(t)
	s.sh("shop", "git config core.ignoreStat true; echo new >new")
	testkit.Same(t, "the diff", summary(s.diff("shop", "", "")), []string{"added new +1 -0"})
}

func TestATreelessCloneThatLacksItsBaseSaysSo(t *testing.T) {
	s := newSite(t)
	s.sh("shop", "git config uploadpack.allowFilter true; git checkout -qb topic; echo more >>a.txt; git commit -qam more")
	s.sh(".", `git clone -q --filter=tree:0 "file://$PWD/shop" clone`)
	r := Repository{Root: s.home + "/clone"}
	_, err := r.Diff(t.Context(), "origin/main", "")
	if err == nil || !strings.Contains(err.Error(), "this partial clone may lack the folders of origin/main") {
		t.Fatalf("got %v", err)
	}
	s.sh("clone", "git diff origin/main")
	testkit.Same(t, "once fetched", summary(testkit.Must(r.Diff(t.Context(), "origin/main", ""))), []string{"modified a.txt +1 -0"})
}
