package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Give brings into the private folder what has changed outside: refs, the branch that is checked out, and the index.
//
// What the agent has staged stays staged. If its branch has moved outside after its commits were refused, the
// branch follows, and the changes of those commits are staged again. Until [PrivateGit.Take] has saved its commits,
// and while it is in the middle of a merge or a rebase, its branch and its index are left as they are.
// Calling Give again mends one that was cut off. Where nothing has changed, it starts no process.
func (p *PrivateGit) Give(ctx context.Context, inside Inside) (err error) {
	defer wrap(ProvisionFailed, &err)
	p.mu.Lock()
	defer p.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, exchangeTime)
	defer cancel()
	root, err := os.OpenRoot(p.Folder)
	if err != nil {
		return err
	}
	defer root.Close()
	real, err := p.realRefs(ctx)
	if err != nil {
		return err
	}
	private, err := readRefs(root, p.own("HEAD"))
	if err != nil {
		return fmt.Errorf("read the sandbox's refs: %w", err)
	}
	given := p.record.Given
	switched := real["HEAD"] != given["HEAD"]
	held := p.busyInside(root) || slices.ContainsFunc([]string{"HEAD", given.current(), real.current()}, func(name string) bool {
		return p.isUnsaved(private, name) && private[name] != real[name]
	})
	changed, err := p.giveFiles(root)
	if err != nil {
		return err
	}
	if !held && p.indexStamp() != p.record.Index {
		changed = true
		// On another branch, the changes of this one would look like the agent's.
		if err := p.giveEntries(ctx, inside, switched || private.current() == given.current()); err != nil {
			return err
		}
	}
	agreed, updates := p.planRefs(real, private, held)
	if err := p.giveRefs(ctx, inside, root, private, updates); err != nil {
		return errors.Join(err, p.save())
	}
	if !changed && maps.Equal(agreed, given) {
		return nil
	}
	p.record.Given = agreed
	return p.save()
}

// planRefs returns the refs that the two sides will agree on, and the private ones to set for that. An empty value deletes.
func (p *PrivateGit) planRefs(real, private refs, held bool) (agreed, updates refs) {
	given := p.record.Given
	agreed, updates = maps.Clone(given), refs{}
	switched := real["HEAD"] != given["HEAD"]
	for _, side := range []refs{given, real} {
		for name := range side {
			checkedOut := name == "HEAD" || name == real.current()
			switch {
			case real[name] == given[name] && (!switched || !checkedOut):
				continue
			case held && (checkedOut || name == given.current() || name == private.current()):
				continue
			case private[name] == real[name]:
			case checkedOut || strings.HasPrefix(name, "refs/remotes/"):
				updates[name] = real[name]
			case name == private.current() && !switched: // its files would not follow
				continue
			case private[name] == given[name]:
				updates[name] = real[name]
			}
			agreed.set(name, real[name])
		}
	}
	return agreed, updates
}

func (p *PrivateGit) giveRefs(ctx context.Context, inside Inside, root *os.Root, private, updates refs) error {
	// Git cannot have both a ref a and a ref a/b.
	files, folders := map[string]bool{}, map[string]bool{}
	for name := range private {
		if value, updated := updates[name]; len(updates) > 0 && (!updated || value != "") {
			files[name] = true
			for above := range Upward(filepath.Dir(name), ".") {
				folders[above] = true
			}
		}
	}
	var deletions, others strings.Builder
	var direct []string
	for name, value := range updates {
		clashes := folders[name]
		for above := range Upward(filepath.Dir(name), ".") {
			clashes = clashes || files[above]
		}
		switch {
		case value == "" && name != "HEAD":
			fmt.Fprintf(&deletions, "option no-deref\x00delete %s\x00%s\x00", name, private.id(name))
		case value == "" || clashes:
		case name == "HEAD" || !isID(value):
			direct = append(direct, name)
		default:
			fmt.Fprintf(&others, "option no-deref\x00update %s\x00%s\x00%s\x00", name, value, private.id(name))
		}
	}
	if deletions.Len()+others.Len() > 0 {
		input := "start\x00" + deletions.String() + "commit\x00start\x00" + others.String() + "commit\x00"
		if _, err := p.runInside(ctx, inside, input, "update-ref", "-m", "reins: changed outside the sandbox", "-z", "--stdin"); err != nil {
			return err
		}
	}
	for _, name := range direct {
		if err := replaceIn(root, p.refFile(name), strings.NewReader(updates[name]+"\n")); err != nil {
			return err
		}
	}
	return nil
}

// giveFiles copies those of git's small files that have changed outside. With those of a merge, the agent can resolve one that a person began.
func (p *PrivateGit) giveFiles(root *os.Root) (changed bool, err error) {
	names := []string{"shallow", "info/exclude", "info/attributes"}
	for _, name := range []string{"info/sparse-checkout", "MERGE_HEAD", "MERGE_MODE", "MERGE_MSG", "CHERRY_PICK_HEAD", "REVERT_HEAD"} {
		names = append(names, p.own(name))
	}
	for _, name := range names {
		data, _ := ReadStart(filepath.Join(p.Common, name), maxGitOutput) // most are not there
		content, sum := string(data), ""
		if name == "info/exclude" {
			for _, masked := range p.record.Masked {
				content += "\n" + ignorePattern(masked)
			}
		}
		if content != "" {
			sum = fingerprint(name, []byte(content))
		}
		switch {
		case sum == p.record.Files[name]:
			continue
		case content == "":
			err = root.Remove(name)
		default:
			err = replaceIn(root, name, strings.NewReader(content))
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return changed, err
		}
		p.record.Files[name], changed = sum, true
	}
	return changed, nil
}
