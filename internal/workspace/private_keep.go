package workspace

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/reins/reins/internal/base/text"
)

const (
	keptRefs = "refs/reins/kept/"
	maxKept  = 50 // at one Take; the rest wait for the next

	// stashed starts the name that stands for an entry of the stash, which ends in its id.
	stashed = "stash/"
)

// unsaved returns the refs, but for one, and the entries of the stash that may hold commits which only the private folder has.
func (p *PrivateGit) unsaved(root *os.Root, private refs, but string) refs {
	private = maps.Clone(private)
	log, _ := readIn(root, "logs/refs/stash", 1<<20) // git cannot read it either
	for line := range strings.SplitSeq(log, "\n") {
		if fields := strings.SplitN(line, " ", 3); len(fields) == 3 && isID(fields[1]) {
			private[stashed+fields[1]] = fields[1]
		}
	}
	found := refs{}
	for name, id := range private {
		if name != but && !strings.HasPrefix(name, "refs/remotes/") && p.isUnsaved(private, name) {
			found[name] = id
		}
	}
	return found
}

// keepOthers saves what the agent has committed anywhere but on its own branch. What cannot be saved gets a remark, and is not tried again.
func (t *taking) keepOthers(ctx context.Context, others refs) {
	var names, tips []string
	rank := func(name string) int { // a fetch may have brought hundreds of tags
		if strings.HasPrefix(name, "refs/tags/") {
			return 1
		}
		return 0
	}
	for _, name := range slices.SortedFunc(maps.Keys(others), func(a, b string) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a, b)) }) {
		if others[name] == t.real[name] {
			t.record.Saved[name] = others[name]
		} else if len(names) < maxKept {
			names, tips = append(names, name), append(tips, others[name])
		}
	}
	if len(names) == 0 {
		return
	}
	allFetched := t.fetch(ctx, tips...) == nil
	for i, name := range names {
		var err error
		if !allFetched {
			err = t.fetch(ctx, tips[i])
		}
		if err == nil {
			err = t.keepOther(ctx, name, tips[i])
		}
		switch {
		case ctx.Err() != nil:
			return
		case err == nil:
			t.record.Saved[name] = tips[i]
		default:
			t.record.Lost[name] = tips[i]
			t.remarks = append(t.remarks, fmt.Sprintf("The agent's %s could not be brought out of the sandbox: %s.",
				describeRef(name), strings.TrimSuffix(text.Line(err.Error(), 500), ".")))
		}
	}
}

func (t *taking) keepOther(ctx context.Context, name, tip string) error {
	// A look at an old commit, or a branch with no commit of its own, is no work.
	if name == "HEAD" || strings.HasPrefix(name, "refs/heads/") && t.record.Given[name] == "" {
		if ahead, err := t.g.run(ctx, "rev-list", "--max-count=1", tip, "--not", "--branches", "--tags", "--remotes", "--"); err != nil || ahead == "" {
			return err
		}
	}
	kept, isNew, err := t.keep(ctx, name, tip)
	if err != nil || !isNew {
		return err
	}
	get := "`git branch NAME " + kept + "` makes a branch of it"
	if strings.HasPrefix(name, stashed) {
		get = "`git stash apply " + kept + "` brings it back"
	}
	t.remarks = append(t.remarks, fmt.Sprintf("Only commits on %s leave the sandbox by themselves. The agent's %s is kept as %s: %s.",
		shortName(t.record.Given.current()), describeRef(name), kept, get))
	return nil
}

func describeRef(name string) string {
	switch {
	case name == "HEAD":
		return "detached HEAD"
	case strings.HasPrefix(name, stashed):
		return "stash"
	case strings.HasPrefix(name, "refs/heads/"):
		return "branch " + quoted(shortName(name))
	}
	return "ref " + quoted(shortName(name))
}

// keep gives tip a ref of the session's, and reports whether that is a new one. It never drops a commit that was kept before.
func (t *taking) keep(ctx context.Context, name, tip string) (kept string, isNew bool, err error) {
	// The name goes into commands that a person may paste.
	plain := strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || r == '_' {
			return r
		}
		return '-'
	}, text.Head(shortName(name), 100))
	if strings.HasPrefix(name, stashed) {
		plain = "stash-" + tip[:12]
	} else if name == "HEAD" {
		plain = "detached"
	}
	for n := 1; ; n++ {
		kept = keptRefs + t.record.Session + "/" + plain
		if n > 1 {
			kept += fmt.Sprint("-", n)
		}
		before := t.real.id(kept)
		if before == tip {
			return kept, false, nil
		}
		if t.g.descends(ctx, tip, before) {
			if _, err = t.g.run(ctx, "update-ref", "--no-deref", kept, tip, before); err == nil {
				t.real[kept] = tip
			}
			return kept, before == "", err
		}
	}
}
