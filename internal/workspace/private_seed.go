package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/reins/reins/api"
)

// borrowed is where a sandbox sees the parts of the real git folder that it may read.
const borrowed = "/run/reins/git"

// SeedPrivateGit makes the private git folder of a session for the work tree at top. dir is new, and closed to the agent
// but for Folder below it. masked are the absolute paths that the sandbox covers, which git inside must pass over.
func SeedPrivateGit(ctx context.Context, top, dir, session string, masked []string) (_ *PrivateGit, err error) {
	defer wrap(ProvisionFailed, &err)
	if branchFault(session) != "" {
		return nil, fmt.Errorf("the session %s cannot be named in a ref", quoted(session))
	}
	top = resolve(top)
	g, err := openGit(ctx, top)
	if err != nil {
		return nil, err
	}
	p := &PrivateGit{Top: top, Common: resolve(g.common), Folder: filepath.Join(dir, "git"), dir: dir}
	gitDir, err := filepath.Rel(p.Common, resolve(gitDirOf(top)))
	if g.common == "" || err != nil || !filepath.IsLocal(gitDir) || Within(p.Common, top) && gitDir == "." {
		return nil, refuse(ProvisionFailed, api.CodeNoRepository, "%s is not the top of a git work tree.", top)
	}
	p.record = privateRecord{Session: session, GitDir: gitDir, Files: map[string]string{}, Saved: refs{}, Lost: refs{}}
	for _, path := range masked {
		if name, ok := p.relative(path); ok {
			p.record.Masked = append(p.record.Masked, name)
		}
	}
	if p.record.Given, err = p.realRefs(ctx); err != nil {
		return nil, err
	}
	if err := p.fill(ctx, g); err != nil {
		return nil, fmt.Errorf("make the sandbox's git folder: %w", err)
	}
	return p, p.save()
}

// relative returns a path below the work tree's top as git names it.
func (p *PrivateGit) relative(path string) (string, bool) {
	name, err := filepath.Rel(p.Top, path)
	return filepath.ToSlash(name), err == nil && name != "." && filepath.IsLocal(name)
}

func (p *PrivateGit) fill(ctx context.Context, g git) error {
	for _, name := range []string{"git/objects/info", "git/objects/pack", "git/refs/heads", "git/refs/tags", "git/hooks", "no-hooks"} {
		if err := os.MkdirAll(filepath.Join(p.dir, name), 0o700); err != nil {
			return err
		}
	}
	root, err := os.OpenRoot(p.Folder)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := cmp.Or(p.seedRefs(root), p.seedPointers(root), p.borrowObjects(g, root)); err != nil {
		return err
	}
	p.record.Index = p.indexStamp()
	index, err := p.copyRealIndex(ctx, g, p.givenIndex())
	if err != nil {
		return err
	}
	if err := copyIndex(p.givenIndex(), filepath.Join(p.Folder, p.own("index"))); err != nil {
		return err
	}
	found := &protection{top: p.Top, submodules: map[string]git{}}
	if err := found.survey(ctx, g, index); err != nil {
		return err
	}
	p.Protect = found.outermost(p.Common)

	hooks := resolve(filepath.Join(p.Common, "hooks"))
	if info, err := os.Stat(hooks); err != nil || !info.IsDir() {
		hooks = filepath.Join(p.dir, "no-hooks")
	}
	p.ReadOnly = append(p.ReadOnly, Bind{hooks, filepath.Join(p.Common, "hooks")})
	_, err = p.giveFiles(root)
	return cmp.Or(err, root.WriteFile("config", nil, 0o600), p.cover(filepath.Join(p.Common, "config"), p.privateConfig(g)),
		p.borrowSubmodules(root, found.submodules))
}

// seedPointers writes the files that tie a linked worktree to the common folder.
func (p *PrivateGit) seedPointers(root *os.Root) error {
	if p.record.GitDir == "." {
		return nil
	}
	return cmp.Or(replaceIn(root, p.own("commondir"), strings.NewReader("../..\n")),
		replaceIn(root, p.own("gitdir"), strings.NewReader(filepath.Join(p.Top, ".git")+"\n")))
}

// cover has the sandbox see content, read-only, at a path that exists there.
func (p *PrivateGit) cover(path string, content []byte) error {
	from := filepath.Join(p.dir, "cover-"+strconv.Itoa(len(p.ReadOnly)))
	p.ReadOnly = append(p.ReadOnly, Bind{from, path})
	return os.WriteFile(from, content, 0o600)
}

// borrowObjects makes the real objects readable inside, and those that they borrow in turn, which may be in a hidden folder.
func (p *PrivateGit) borrowObjects(g git, root *os.Root) error {
	var alternates []byte
	stores := []string{resolve(filepath.Join(p.Common, "objects"))}
	for i := 0; i < len(stores); i++ {
		store, at := stores[i], borrowed+"/"+strconv.Itoa(i)
		p.ReadOnly = append(p.ReadOnly, Bind{store, at + "/objects"})
		alternates = append(alternates, at+"/objects\n"...)
		// Git LFS looks beside each alternate.
		large := filepath.Join(filepath.Dir(store), "lfs", "objects")
		if i == 0 {
			large = g.lfsObjects()
		}
		if exists(large) {
			p.ReadOnly = append(p.ReadOnly, Bind{resolve(large), at + "/lfs/objects"})
		}
		listed, err := ReadStart(filepath.Join(store, "info", "alternates"), 1<<20)
		if err != nil {
			continue
		}
		for line := range strings.SplitSeq(string(listed), "\n") {
			if unquoted, err := strconv.Unquote(line); err == nil {
				line = unquoted
			}
			if other := resolve(absolute(store, line)); !strings.HasPrefix(line, "#") && exists(other) && !slices.Contains(stores, other) {
				stores = append(stores, other)
			}
		}
		if err := p.cover(at+"/objects/info/alternates", nil); err != nil {
			return err
		}
	}
	return root.WriteFile("objects/info/alternates", alternates, 0o600)
}

// borrowSubmodules makes their git folders readable inside, each with its settings less the credentials. They are
// reached by a link, since a mount point deep in Folder could be swapped for something else before the next sandbox is made.
func (p *PrivateGit) borrowSubmodules(root *os.Root, checkedOut map[string]git) error {
	modules := resolve(filepath.Join(p.Common, p.own("modules")))
	if !exists(modules) {
		return nil
	}
	p.ReadOnly = append(p.ReadOnly, Bind{modules, borrowed + "/modules"})
	err := filepath.WalkDir(modules, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == modules || !isGitFolder(filepath.Dir(path)) {
			return err
		}
		var settings []byte
		switch g, ok := checkedOut[filepath.Dir(path)]; {
		case entry.IsDir() && entry.Name() != "modules":
			return fs.SkipDir
		case !entry.Type().IsRegular() || !strings.HasPrefix(entry.Name(), "config"):
			return nil
		case ok:
			settings = repositoryConfig(append(withoutCredentials(g.config), setting{key: "core.worktree", value: g.dir}))
		}
		return p.cover(borrowed+"/modules"+filepath.ToSlash(strings.TrimPrefix(path, modules)), settings)
	})
	return errors.Join(err, root.Symlink(borrowed+"/modules", p.own("modules")))
}

func isGitFolder(dir string) bool {
	return exists(filepath.Join(dir, "HEAD")) && exists(filepath.Join(dir, "objects"))
}
