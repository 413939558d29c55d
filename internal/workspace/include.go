package workspace

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/reins/reins/api"
)

// includeFile names, as a .gitignore would, the ignored files that a new worktree gets a copy of. Claude Code reads the same file.
const (
	includeFile     = ".worktreeinclude"
	maxIncludeBytes = 256 << 10
)

// copyIncluded copies those files from the checkout. It follows no link, and replaces no file.
func (p Provider) copyIncluded(ctx context.Context, checkout, tree git, names []string) error {
	if len(names) == 0 {
		return nil
	}
	from, err := os.OpenRoot(checkout.dir)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenRoot(tree.dir)
	if err != nil {
		return err
	}
	defer to.Close()
	var copied, failed []string
	for _, name := range names {
		switch err := copyFile(from, to, name); {
		case ctx.Err() != nil:
			return ctx.Err()
		case err == nil:
			copied = append(copied, name)
		case !errors.Is(err, fs.ErrExist):
			failed = append(failed, fmt.Sprintf("%s (%v)", quoted(name), innermost(err)))
		}
	}
	if len(failed) > 0 {
		p.warn("%s names files that were not copied: %s.", includeFile, some(failed))
	}
	// The worktree's .gitignore may be older than the checkout's. A secret that it lacks would be in the next commit.
	ignored, err := tree.ignoredAmong(ctx, copied)
	if err != nil {
		return err
	}
	var exposed []string
	for _, name := range copied {
		if !ignored[name] {
			exposed, err = append(exposed, quoted(name)), errors.Join(err, to.Remove(name))
		}
	}
	if len(exposed) > 0 {
		p.warn("%s names files that the worktree's branch does not ignore, so they were not copied: %s. Commit your .gitignore.", includeFile, some(exposed))
	}
	return err
}

// some lists the first few of many.
func some(items []string) string {
	const shown = 10
	if len(items) <= shown {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
}

// innermost returns an error less the path that it repeats.
func innermost(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	return err
}

var errLink = errors.New("it is a link, or lies behind one")

func copyFile(from, to *os.Root, name string) error {
	for _, root := range []*os.Root{from, to} {
		if path := filepath.Join(root.Name(), name); resolve(path) != filepath.Join(resolve(root.Name()), name) {
			return errLink
		}
	}
	seen, err := from.Lstat(name)
	if err != nil {
		return err
	}
	source, err := openIn(from, name, 0)
	if err != nil {
		return err
	}
	defer source.Close()
	if opened, err := source.Stat(); err != nil || !os.SameFile(seen, opened) {
		return errLink
	}
	if err := to.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	target, err := to.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, seen.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	if err = errors.Join(err, target.Close()); err != nil {
		_ = to.Remove(name)
	}
	return err
}

// readIncludeFile returns its lines, and none if there is no such file.
func readIncludeFile(top string) ([]string, error) {
	root, err := os.OpenRoot(top)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	content, err := readIn(root, includeFile, maxIncludeBytes)
	content = strings.TrimPrefix(content, "\ufeff")
	switch path := filepath.Join(top, includeFile); {
	case err != nil:
		return nil, refuse(ProvisionFailed, api.CodeInvalid, "Cannot read %s, which must be a file of the repository, of at most 256 KiB: %v.", path, err)
	case !utf8.ValidString(content) || strings.ContainsRune(content, 0):
		return nil, refuse(ProvisionFailed, api.CodeInvalid, "%s is not UTF-8 text. Save it as that.", path)
	}
	return strings.FieldsFunc(content, func(r rune) bool { return r == '\n' || r == '\r' }), nil
}

// included returns the ignored files of a checkout that its .worktreeinclude names.
func (g git) included(ctx context.Context) ([]string, error) {
	patterns, err := readIncludeFile(g.dir)
	if err != nil || len(patterns) == 0 {
		return nil, err
	}
	matcher, done, err := newMatcher(ctx, patterns)
	if err != nil {
		return nil, err
	}
	defer done()
	listIgnored := []string{"ls-files", "-z", "--others", "--ignored", "--exclude-standard"}
	names, err := g.list(ctx, append(listIgnored, "--directory")...)
	if err != nil {
		return nil, err
	}
	// Git knows a folder by what is on the disk. After a trailing slash it would see a file with no name, which * matches.
	asked := make([]string, len(names))
	for i, name := range names {
		if asked[i] = strings.TrimSuffix(name, "/"); isFolderName(name) {
			err = errors.Join(err, os.MkdirAll(filepath.Join(matcher.dir, name), 0o700))
		}
	}
	if err != nil {
		return nil, err
	}
	matched, err := matcher.ignoredAmong(ctx, asked)
	if err != nil {
		return nil, err
	}
	// A folder that is ignored as a whole is searched only if a pattern leads there. So .env does not mean those in node_modules.
	folders := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		folder, isFolder := strings.CutSuffix(name, "/")
		return !isFolder || !matched[folder] && !slices.ContainsFunc(patterns, func(pattern string) bool { return leadsInto(pattern, name) })
	})
	for batch := range slices.Chunk(folders, 200) {
		inside, err := g.list(ctx, slices.Concat(listIgnored, []string{"--"}, batch)...)
		if err != nil {
			return nil, err
		}
		names = append(names, inside...)
	}
	if len(folders) > 0 {
		if matched, err = matcher.ignoredAmong(ctx, names); err != nil {
			return nil, err
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return isFolderName(name) || !matched[name] }), nil
}

func isFolderName(name string) bool { return strings.HasSuffix(name, "/") }

// leadsInto reports whether a pattern spells the way to a folder, as far as it has no wildcard, or names a step of it after **/.
func leadsInto(pattern, folder string) bool {
	pattern = strings.TrimPrefix(pattern, "/")
	if rest, ok := strings.CutPrefix(pattern, "**/"); ok {
		first, _, _ := strings.Cut(rest, "/")
		return first != "" && slices.Contains(strings.Split(folder, "/"), first)
	}
	wildcard := strings.IndexAny(pattern, "*?[")
	return strings.HasPrefix(pattern, folder) || wildcard > 0 && strings.HasPrefix(folder, pattern[:wildcard])
}

// newMatcher returns an empty repository that ignores just what some patterns match, in any case.
func newMatcher(ctx context.Context, patterns []string) (g git, done func(), err error) {
	dir, err := os.MkdirTemp("", "reins-include-")
	if err != nil {
		return g, nil, err
	}
	done = func() { _ = os.RemoveAll(dir) }
	err = errors.Join(
		os.MkdirAll(filepath.Join(dir, ".git", "objects"), 0o700),
		os.MkdirAll(filepath.Join(dir, ".git", "refs"), 0o700),
		os.WriteFile(filepath.Join(dir, ".git", "HEAD"), []byte("ref: refs/heads/main\n"), 0o600),
		os.WriteFile(filepath.Join(dir, ".gitignore"), []byte(strings.Join(patterns, "\n")+"\n"), 0o600),
	)
	if err == nil {
		g, err = openGit(ctx, dir)
	}
	if err != nil {
		done()
		return g, nil, err
	}
	g.overrides = append(g.overrides, [2]string{"core.excludesFile", os.DevNull}, [2]string{"core.ignoreCase", "true"})
	return g, done, nil
}

// ignoredAmong says which of some paths the ignore files match.
func (g git) ignoredAmong(ctx context.Context, names []string) (map[string]bool, error) {
	asked, ignored := make([]string, len(names)), map[string]bool{}
	if len(names) == 0 {
		return ignored, nil
	}
	for i, name := range names {
		asked[i] = "./" + name // this command takes no literal paths, and a leading colon would be magic
	}
	found, err := g.with("GIT_LITERAL_PATHSPECS=0").pipe(ctx, asked, "check-ignore", "--no-index", "-z", "--stdin")
	if saidNo(err) {
		return ignored, nil
	}
	for _, name := range found {
		ignored[strings.TrimPrefix(name, "./")] = true
	}
	return ignored, err
}

// dropCopies deletes, from what a release has put in the trash, the included files that are still the same as the
// checkout's. So no secret lies there for nothing. It returns that folder, or "" if nothing is left in it.
func dropCopies(ctx context.Context, checkout git, kept string) string {
	if kept == "" {
		return ""
	}
	names, _ := checkout.included(ctx) // what cannot be compared stays
	originals, err := os.OpenRoot(checkout.dir)
	if err != nil || len(names) == 0 {
		return kept
	}
	defer originals.Close()
	trash, err := os.OpenRoot(kept)
	if err != nil {
		return kept
	}
	defer trash.Close()
	var copies []heldFile
	for _, name := range names {
		if sum := sumOf(trash, filepath.Join("files", name)); sum != nil && bytes.Equal(sum, sumOf(originals, name)) {
			copies = append(copies, heldFile{path: name})
		}
	}
	prune(ctx, kept, copies)
	if os.Remove(kept) == nil { // it fails unless the folder is empty
		return ""
	}
	return kept
}

// sumOf returns the hash of a regular file, or nil.
func sumOf(root *os.Root, name string) (sum []byte) {
	readsAs(root, name, func(content io.Reader, _ int64) bool {
		hash := sha256.New()
		if _, err := io.Copy(hash, content); err == nil {
			sum = hash.Sum(nil)
		}
		return true
	})
	return sum
}
