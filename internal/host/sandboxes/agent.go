package sandboxes

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/reins/reins/internal/sandbox"
	"github.com/reins/reins/internal/workspace"
)

// layOutAgent gives the agent its program, and as much of its own folders as it needs.
func (b *builder) layOutAgent() (err error) {
	l := b.layout
	l.Reveal(b.Command[0])
	for _, word := range b.Command { // a script may follow its interpreter
		if filepath.IsAbs(word) {
			l.ShowProgram(word)
			l.Show(word)
		}
	}
	if b.Program.OwnFolders != nil {
		for _, folder := range b.Program.OwnFolders(b.Machine, b.Env) {
			l.Reset(folder)
			l.Scratch(folder)
		}
	}
	for _, path := range b.Needs.Readable {
		l.Reveal(path)
		l.Protect(path) // it may be a link into the workspace
	}
	for _, path := range append(b.Needs.Writable, b.host.Config.Agents[b.Program.Name].SandboxWrite...) {
		err = errors.Join(err, makeFolder(path))
		l.Reset(path)
		l.Write(path)
	}
	for _, path := range b.Needs.Hidden {
		l.Hide(path)
	}
	err = errors.Join(err, b.move(), b.fix(), ensure(b.Needs.Ensured), b.box.dir.Write(conversationsFile, b.Needs.Writable))
	for _, path := range b.Needs.Kept {
		source := filepath.Join(b.repositoryFolder(conversationsFolder), b.Program.Name, filepath.Base(path))
		err = errors.Join(err, os.MkdirAll(source, 0o700), b.carry(path, source))
		l.ReplaceWritable(path, source)
	}
	return err
}

// move takes a conversation that began elsewhere to where the sandbox keeps its own.
func (b *builder) move() (err error) {
	for _, path := range b.Needs.Moved {
		if _, absent := os.Lstat(path); absent == nil {
			err = errors.Join(err, os.Rename(path, filepath.Join(b.Needs.Writable[0], filepath.Base(path))))
		}
	}
	return err
}

// fix gives the agent the files that it has in place of its real settings.
func (b *builder) fix() (err error) {
	for path, content := range b.Needs.Fixed {
		source := b.box.dir.Path("settings-" + filepath.Base(path))
		err = errors.Join(err, os.WriteFile(source, content, 0o600))
		b.layout.Protect(path) // it may be a link into the workspace
		b.layout.Put(path, source)
	}
	return err
}

// ensure leaves alone a file that is there, and makes no folder.
func ensure(files map[string][]byte) (err error) {
	for path, content := range files {
		if f, unneeded := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644); unneeded == nil {
			_, failure := f.Write(content)
			err = errors.Join(err, failure, f.Close())
		}
	}
	return err
}

// makeFolder leaves alone whatever is there.
func makeFolder(path string) error {
	if _, err := os.Lstat(path); err == nil {
		return nil
	}
	return os.MkdirAll(path, 0o700)
}

// carry copies the files that the agent needs from below a real folder into the one that stands in for that.
func (b *builder) carry(folder, standIn string) error {
	root, err := os.OpenRoot(standIn) // earlier sandboxes have written there
	if err != nil {
		return err
	}
	defer root.Close()
	for _, path := range b.Needs.Carried {
		name, _ := filepath.Rel(folder, path) // both are absolute
		if _, absent := root.Lstat(name); filepath.IsLocal(name) && errors.Is(absent, fs.ErrNotExist) {
			err = errors.Join(err, copyInto(root, name, path))
		}
	}
	return err
}

func copyInto(root *os.Root, name, source string) error {
	from, err := os.Open(source)
	if err != nil {
		return err
	}
	defer from.Close()
	next := name + ".next"
	if err := errors.Join(root.MkdirAll(filepath.Dir(name), 0o700), root.RemoveAll(next)); err != nil {
		return err
	}
	to, err := root.OpenFile(next, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	if err = errors.Join(err, to.Close()); err != nil {
		return err
	}
	return root.Rename(next, name)
}

// fillScratch writes the agent's files into its scratch folders, and returns where the warden is to put its logins.
func (b *builder) fillScratch(mounts sandbox.Mounts) (logins []sandbox.Login, err error) {
	behind := func(path string) (folder, name string) {
		parent := b.Machine.Resolve(filepath.Dir(path))
		for dir := range workspace.Upward(parent, "/") {
			if folder := mounts.Scratch[dir]; folder != "" {
				name, _ := filepath.Rel(dir, filepath.Join(parent, filepath.Base(path))) // it lies below
				err = errors.Join(err, os.MkdirAll(filepath.Join(folder, filepath.Dir(name)), 0o700))
				return folder, name
			}
		}
		err = errors.Join(err, fmt.Errorf("%s is in no folder that the sandbox has its own of", path))
		return "", ""
	}
	for path, content := range b.Needs.Files {
		if folder, name := behind(path); folder != "" {
			err = errors.Join(err, os.WriteFile(filepath.Join(folder, name), content, 0o600))
		}
	}
	for _, login := range b.Needs.Logins {
		folder, name := behind(login.Path)
		logins = append(logins, sandbox.Login{Path: login.Path, Members: login.Members, Folder: folder, Name: name})
	}
	return logins, err
}
