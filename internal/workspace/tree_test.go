//go:build linux

package workspace

import (
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
)

func TestTree_IsWhatGitWouldCommit(t *testing.T) {
	s := newSite(t)
	s.sh("shop", `mkdir d e; echo 1 | tee d/f e/f secret >swap; echo '*.up filter=up' >.gitattributes; echo '*.txt text' >>.gitattributes
		git config filter.up.clean 'tr a-z A-Z'; git add .; git commit -qm more`)
	s.trustFilters()
	top := s.tree("k", "")
	for _, change := range []string{
		"", `printf 'a\r\n' >new.txt; echo x >new.up; echo x >ignored.log; : >empty; chmod +x a.txt`, "echo 2 >secret; echo 3 >d/secret",
		"rm -r d swap; mkdir swap; echo x >swap/in; echo x >d; ln -s nowhere link; mv e e2; ln -s e2 e",
		"git init -q nested; git -C nested commit -q --allow-empty -m one",
	} {
		s.sh("trees/k", change)
		want := s.sh("trees/k", `export GIT_INDEX_FILE=~/index; git read-tree HEAD; git add -A 2>/dev/null; git write-tree`)
		const state = `find shop/.git -type f | sort | xargs cat | cksum`
		before := s.sh(".", state)
		for _, confine := range []Confine{nil, s.confine("secret")} {
			testkit.Same(t, change, testkit.Must(Repository{Root: top, Approved: s.Approved, Confine: confine}.Tree(t.Context())), want)
		}
		testkit.Same(t, "the repository", s.sh(".", state), before)
	}
	_, err := Repository{Root: s.home}.Tree(t.Context())
	refused(t, "no repository", err, ReadFailed, api.CodeNoRepository)
}

func TestTree_ChangesWithTheFilesOfASubmodule(t *testing.T) {
	s := newSite(t)
	s.sh(".", "git clone -q shop lib; cd shop; git -c protocol.file.allow=always submodule -q add ../lib; git commit -qm lib")
	tree := func(change string) string {
		s.sh("shop/lib", change)
		return testkit.Must(Repository{Root: s.Repository}.Tree(t.Context()))
	}
	clean, one, two := tree(""), tree("echo 1 >new"), tree("echo 2 >new")
	testkit.Same(t, "clean", clean, s.sh("shop", "git rev-parse HEAD^{tree}"))
	testkit.Same(t, "equal ids", []bool{clean == one, one == two, tree("echo 1 >new") == one}, []bool{false, false, true})
}

func TestTreeCache_LooksAgainOnlyAfterAChange(t *testing.T) {
	s := newSite(t)
	s.sh(".", "git clone -q shop lib; cd shop; git -c protocol.file.allow=always submodule -q add ../lib; git commit -qm lib")
	var (
		cache TreeCache
		looks int
	)
	counted := Repository{Root: s.Repository, Confine: func(string) (*Sandbox, error) { looks++; return nil, nil }}
	for _, change := range []string{
		"mkdir d; echo 1 >d/new", "cp -p d/new ~/old; echo 2 >d/new; touch -r ~/old d/new", "chmod +x a.txt", "git config core.filemode false",
		"echo d >>.git/info/exclude", "git add -f d", "rm -r d", "echo 1 >lib/new", "git -C lib commit -q --allow-empty -m one",
		"git init -q nested; git -C nested commit -q --allow-empty -m one", "git -C nested commit -q --allow-empty -m two",
	} {
		s.sh("shop", change)
		want := testkit.Must(Repository{Root: s.Repository}.Tree(t.Context()))
		testkit.Eventually(t, "an answer from the cache", func() bool {
			before := looks
			testkit.Same(t, change, testkit.Must(cache.Tree(t.Context(), counted)), want)
			return looks == before
		})
	}
}
