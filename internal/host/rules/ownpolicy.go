package rules

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/gate/policy"
	"github.com/reins/reins/internal/workspace"
)

// clockTick is the coarsest that a file system keeps a file's time. Two edits within one can look the same.
const clockTick = 2 * time.Second

// ownPolicy follows the text of a host's own policy file. No file is an empty one.
type ownPolicy struct {
	path   string
	text   string
	unread error       // why the last read failed; text is then not known to be the file's
	seen   fs.FileInfo // of the file that text is from, once any later edit would show in it
}

// refresh reads the file if it may have changed, and reports whether its text, or the failure to read it, has.
func (f *ownPolicy) refresh() (changed bool) {
	text, problem := f.text, f.problem()
	f.unread = f.read()
	return f.text != text || f.problem() != problem
}

func (f *ownPolicy) read() error {
	now, err := os.Stat(f.path)
	before := f.seen
	if err == nil && before != nil && os.SameFile(now, before) && now.ModTime().Equal(before.ModTime()) && now.Size() == before.Size() {
		return nil
	}
	f.seen = nil
	if errors.Is(err, fs.ErrNotExist) {
		if target, err := os.Readlink(f.path); err == nil {
			return fmt.Errorf("%s is a link to %s, which is gone", f.path, target)
		}
		f.text = ""
		return nil
	} else if err != nil {
		return err
	}
	data, err := workspace.ReadStart(f.path, api.MaxPolicyBytes+1)
	if err != nil {
		return err
	}
	f.text = string(data)
	if time.Since(now.ModTime()).Abs() > clockTick {
		f.seen = now
	}
	return nil
}

// problem is what a person and an agent are told while the file cannot be read, and else "".
func (f *ownPolicy) problem() string {
	if f.unread == nil {
		return ""
	}
	return f.unread.Error() + ". Every call is denied until it can be read."
}

func (f *ownPolicy) parse() (policy.File, error) {
	file, err := policy.Parse(f.text, policy.OfHost)
	if err != nil {
		return file, fmt.Errorf("%s: %w", f.path, err)
	}
	return file, nil
}
