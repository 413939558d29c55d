package workspace

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/reins/reins/internal/base/text"
)

// exchangeTime bounds a Take or a Give. A pipe in the place of one of git's files would hold it for ever.
const exchangeTime = 5 * time.Minute

// Inside returns a command that runs argv, in the work tree's top, in a one-shot sandbox with the same mounts and no network.
type Inside func(ctx context.Context, argv ...string) *exec.Cmd

// Bind is a mount: what is at From outside is seen at To inside.
type Bind struct{ From, To string }

// PrivateGit is the git folder of a sandboxed agent, which it sees in the place of the repository's own.
// It has copies of the refs, the index and the settings, and borrows the real objects.
//
// The agent may write anything in Folder, at any time. So no git ever runs on it outside the sandbox, and reins
// opens only regular files there, through an [os.Root]. Commits come out as a pack, checked like a stranger's push.
// A PrivateGit is safe for concurrent use.
type PrivateGit struct {
	Top, Common string // the work tree, and the repository's real common folder, without symlinks
	Folder      string // the sandbox mounts this, writable, in the place of Common
	ReadOnly    []Bind // mounted after it, in this order
	// Protect are the absolute paths in the work tree that git outside would run or read as settings, so they must be
	// read-only, and the folders above them must stay where they are. One that does not exist may be given an empty folder.
	Protect []string

	mu     sync.Mutex
	dir    string
	record privateRecord

	reftableList string // the real repository's tables when reftableRefs was read
	reftableRefs refs
}

// privateRecord is what reins remembers of a private folder, out of the agent's reach.
type privateRecord struct {
	Session string   `json:"session"`
	GitDir  string   `json:"git_dir"` // the work tree's own folder, from Common: "." or worktrees/NAME
	Masked  []string `json:"masked"`  // from Top

	Given refs              `json:"given"` // the real refs, as the two sides last agreed on them
	Files map[string]string `json:"files"` // the fingerprints of the other files that were given
	Index string            `json:"index"` // the stamp of the real index that was given

	Saved     refs   `json:"saved"`      // private refs that differ from Given, but whose commits are safe outside
	Lost      refs   `json:"lost"`       // those that could not be brought out
	RefusedAt string `json:"refused_at"` // how things stood outside when the branch's tip was refused
	Reported  string `json:"reported"`   // the tip that an error has been returned for
}

// privateFile is the record's file.
type privateFile struct {
	Git    *PrivateGit    `json:"git"`
	Record *privateRecord `json:"record"`
}

// OpenPrivateGit returns the one that was seeded in dir. Where there is none, the error is [fs.ErrNotExist].
func OpenPrivateGit(dir string) (*PrivateGit, error) {
	data, err := os.ReadFile(filepath.Join(dir, "record.json"))
	if err != nil {
		return nil, err
	}
	p := &PrivateGit{dir: dir}
	if err := json.Unmarshal(data, &privateFile{p, &p.record}); err != nil {
		return nil, fmt.Errorf("read the record of the sandbox's git folder in %s: %w", dir, err)
	}
	return p, nil
}

func (p *PrivateGit) save() error {
	data, err := json.Marshal(privateFile{p, &p.record})
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(p.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return replaceIn(root, "record.json", bytes.NewReader(data))
}

// own returns the way from the common folder to a file that each work tree has for itself.
func (p *PrivateGit) own(name string) string { return filepath.Join(p.record.GitDir, name) }

// openReal prepares to run git on the real repository.
func (p *PrivateGit) openReal(ctx context.Context) (git, error) {
	g, err := openGit(ctx, p.Top)
	if err == nil && (resolve(g.common) != p.Common || resolve(gitDirOf(p.Top)) != filepath.Join(p.Common, p.record.GitDir)) {
		err = fmt.Errorf("%s no longer belongs to the repository %s", p.Top, p.Common)
	}
	return g, err
}

// streamInside runs git on the private folder. Nothing that it prints can be trusted.
func (p *PrivateGit) streamInside(ctx context.Context, inside Inside, stdin string, read func(io.Reader) error, args ...string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	argv := []string{"git", "--git-dir=" + filepath.Join(p.Common, p.record.GitDir), "--work-tree=.", "-c", "core.hooksPath=" + os.DevNull}
	cmd := inside(ctx, append(argv, args...)...)
	var stderr lastBytes
	cmd.Stdin, cmd.Stderr, cmd.WaitDelay = strings.NewReader(stdin), &stderr, time.Second
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return fmt.Errorf("git %s in the sandbox: %w", args[0], err)
	}
	defer context.AfterFunc(ctx, func() { _ = stdout.Close() })()
	readErr := read(stdout)
	if readErr != nil {
		cancel()
	}
	if err := cmd.Wait(); err != nil && (readErr == nil || len(stderr) > 0) {
		return errors.Join(fmt.Errorf("git %s in the sandbox: %s", args[0], cmp.Or(text.Line(string(stderr), 300), err.Error())), readErr)
	}
	return readErr
}

// runInside returns what git prints on the private folder.
func (p *PrivateGit) runInside(ctx context.Context, inside Inside, stdin string, args ...string) (string, error) {
	var out []byte
	err := p.streamInside(ctx, inside, stdin, func(r io.Reader) (err error) {
		out, err = readAtMost(r, maxGitOutput)
		return err
	}, args...)
	return string(out), err
}

func readAtMost(r io.Reader, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("it is over %d bytes", limit)
	}
	return data, err
}

// openIn opens a regular file, or with [fs.ModeDir] a folder. Without O_NONBLOCK, a pipe would never open.
func openIn(root *os.Root, name string, kind fs.FileMode) (*os.File, error) {
	f, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := f.Stat(); err != nil || info.Mode().Type() != kind {
		_ = f.Close()
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrInvalid}
	}
	return f, nil
}

// readIn returns a whole regular file, and nothing for one that does not exist.
func readIn(root *os.Root, name string, limit int64) (string, error) {
	f, err := openIn(root, name, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	defer f.Close()
	data, err := readAtMost(f, limit)
	if err != nil {
		return "", fmt.Errorf("read %s: %w", quoted(name), err)
	}
	return string(data), nil
}

// walkIn visits the regular files below a folder. It follows no link there, and fails after limit entries.
func walkIn(root *os.Root, top string, limit int, visit func(name string) error) error {
	const maxDepth = 32
	for folders, left := []string{top}, limit; len(folders) > 0; folders = folders[1:] {
		f, err := openIn(root, folders[0], fs.ModeDir)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		entries, err := f.ReadDir(left + 1)
		_ = f.Close()
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		left -= len(entries)
		if left < 0 || strings.Count(folders[0], "/") > maxDepth {
			return fmt.Errorf("%s has over %d entries, or is over %d folders deep", top, limit, maxDepth)
		}
		for _, entry := range entries {
			name := folders[0] + "/" + entry.Name()
			if entry.IsDir() {
				folders = append(folders, name)
			} else if entry.Type().IsRegular() {
				if err := visit(name); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// replaceIn gives a file new content in one step, and never opens what had its name before.
func replaceIn(root *os.Root, name string, content io.Reader) error {
	if err := root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	temp := name + "." + rand.Text() + ".lock" // git takes no such file for a ref
	f, err := root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	if err = errors.Join(err, f.Close()); err == nil {
		err = root.Rename(temp, name)
	}
	if err != nil {
		_ = root.Remove(temp)
	}
	return err
}
