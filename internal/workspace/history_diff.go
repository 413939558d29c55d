package workspace

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/reins/reins/api"
)

// TurnChanges is what one turn did to the files, for a [Repository] to show.
type TurnChanges struct {
	number  int
	top     string
	changes []change
	store   *contents
}

// ChangesOf returns those of a turn that has ended.
func (h *History) ChangesOf(number int) (_ *TurnChanges, err error) {
	defer wrap(ReadFailed, &err)
	if _, err := h.turn(number); err != nil {
		return nil, err
	}
	changes, err := h.changes(changesFile(number))
	return &TurnChanges{number, h.Top, changes, h.contents()}, err
}

// compare has git compare two trees that hold only the changed files. It reads nothing but the snapshots' contents.
func (t *TurnChanges) compare(ctx context.Context, g git, c *comparison, use func(*comparison) error) error {
	if g.dir != t.top {
		return refuse(ReadFailed, api.CodeNoSnapshot, "The session has moved to another folder since turn %d.", t.number)
	}
	scratch, err := os.MkdirTemp("", "reins-turn-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	g = g.borrowing(t.store.dir).with("GIT_OBJECT_DIRECTORY=" + scratch)
	g.overrides = append(g.overrides, [2]string{"core.sparseCheckout", "false"}, [2]string{"index.sparse", "false"})
	var before, after []string
	for _, change := range t.changes {
		if change.Item.Part != partFile {
			continue
		}
		from, hasFrom := t.entry(change.Item.Name, change.From)
		to, hasTo := t.entry(change.Item.Name, change.To)
		if hasFrom && hasTo {
			before, after = append(before, from...), append(after, to...)
		} else {
			c.setAside(change.Item.Name, change.status(), api.OmittedTooLarge)
		}
	}
	c.Base = fmt.Sprint("the start of turn ", t.number)
	if c.from, err = c.treeOf(ctx, g, filepath.Join(scratch, "before"), before); err != nil {
		return err
	}
	if c.to, err = c.treeOf(ctx, g, filepath.Join(scratch, "after"), after); err != nil {
		return err
	}
	return use(c)
}

// entry returns a file's line for an index, unless it is absent, and reports whether its content was kept.
func (t *TurnChanges) entry(name, value string) (lines []string, kept bool) {
	mode, id := parseFile(value)
	if value == "" {
		return nil, true
	}
	return []string{fmt.Sprintf("%o %s\t%s", mode, id, name)}, t.store.has(id)
}

func (c change) status() string {
	switch {
	case c.From == "":
		return api.FileAdded
	case c.To == "":
		return api.FileDeleted
	}
	return api.FileModified
}

// treeOf leaves the comparison with a view of a new index that has some entries.
func (c *comparison) treeOf(ctx context.Context, g git, index string, entries []string) (string, error) {
	c.view = &view{git: g.with("GIT_INDEX_FILE=" + index)}
	if err := c.updateIndex(ctx, entries, "--index-info"); err != nil {
		return "", err
	}
	return c.run(ctx, "write-tree")
}
