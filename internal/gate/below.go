package gate

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"
)

// maxEntries bounds the names that one verdict reads from the disk.
const maxEntries = 1_000_000

// entry is a file that a wildcard or a recursive program comes upon.
type entry struct {
	path string // as the program would spell it, from the target's real start
	link bool
}

// survey walks the disk for one target, as the shell and then its program would.
type survey struct {
	*judgement
	target *target
	enter  func(folder string) bool // false if nothing of interest can be in it
	visit  func(entry) bool         // false ends the walk
	done   bool
	seen   map[stage]bool // if the wildcard can come to a folder in several ways
}

// stage is a folder, as spelled and as it really is, with so many steps of a wildcard left.
type stage struct {
	spelled, real string
	left          int
}

// surveyable reports whether the disk can tell which files t stands for.
func (j *judgement) surveyable(t *target) bool {
	return j.OnDisk && t.rooted() && t.guesses == nil && !t.listing
}

func (j *judgement) survey(t *target, enter func(string) bool, visit func(entry) bool) {
	s := &survey{judgement: j, target: t, enter: enter, visit: visit}
	if t.patch.args != "" && j.Patched != nil {
		if paths, ok := j.Patched(j.resolve(t.patch.dir), strings.Split(t.patch.args, "\x00")); ok {
			for i := 0; i < len(paths) && s.count(); i++ {
				s.found(entry{path: paths[i]})
			}
			return
		}
	}
	if t.globs == nil {
		s.operand(t.real)
		return
	}
	pattern := j.resolveStart(t.path)
	if strings.Count(pattern, "**") > 1 || strings.Contains(pattern, "/..") {
		s.seen = map[stage]bool{}
	}
	s.match("", strings.FieldsFunc(strings.ReplaceAll(namedClass.ReplaceAllString(pattern, "?*"), "[!", "[^"), func(r rune) bool { return r == '/' }))
}

// repeats reports whether the walk has been at this stage before.
func (s *survey) repeats(dir string, left int) bool {
	if s.seen == nil {
		return false
	}
	at := stage{path.Clean(dir), path.Clean(s.resolve(dir)), left}
	was := s.seen[at]
	s.seen[at] = true
	s.entries += 8 // which bounds the memory too
	return was
}

// match expands the steps of a wildcard, from dir on.
func (s *survey) match(dir string, rest []string) {
	switch {
	case s.done:
	case len(rest) == 0:
		if info, err := os.Lstat(dir); err == nil && s.found(entry{path.Clean(dir), info.Mode()&fs.ModeSymlink != 0 || s.resolve(dir) != dir}) {
			s.operand(dir)
		}
	case !isWild(rest[0]):
		s.match(dir+"/"+rest[0], rest[1:])
	case s.repeats(dir, len(rest)):
	case rest[0] == "**": // any number of folders in some shells, and one name in others
		s.match(dir, rest[1:])
		s.each(dir, func(e fs.DirEntry) {
			switch {
			case !fits("*", e.Name(), s.target.hidden):
			case e.IsDir():
				s.match(dir+"/"+e.Name(), rest)
			default:
				s.match(dir+"/"+e.Name(), rest[1:])
			}
		})
	default:
		s.each(dir, func(e fs.DirEntry) {
			if fits(rest[0], e.Name(), s.target.hidden) {
				s.match(dir+"/"+e.Name(), rest[1:])
			}
		})
	}
}

// operand descends into a path that the program is given, if it is one that does.
func (s *survey) operand(p string) {
	if !s.target.deep {
		return
	}
	p = path.Clean(s.resolve(p))
	if s.target.skips.ignored && s.Unignored != nil {
		if names, ok := s.Unignored(p); ok {
			s.unignored(p, names)
			return
		}
	}
	s.descend(p)
}

// unignored takes git's list of the files below dir. A repository among them is listed as one name.
func (s *survey) unignored(dir string, names []string) {
	for _, name := range names {
		p, skipped := dir, false
		all := steps(name)
		for _, folder := range all[:max(0, len(all)-1)] {
			p += "/" + folder
			skipped = skipped || s.target.skips.skip(folder, true)
		}
		if skipped || !s.count() || !s.enter(p) {
			continue
		}
		if info, err := os.Lstat(dir + "/" + name); err == nil {
			s.inspect(p, fs.FileInfoToDirEntry(info))
		}
	}
}

func (s *survey) descend(dir string) {
	if s.enter(dir) {
		s.each(dir, func(e fs.DirEntry) { s.inspect(dir, e) })
	}
}

func (s *survey) inspect(dir string, e fs.DirEntry) {
	p, link := strings.TrimSuffix(dir, "/")+"/"+e.Name(), e.Type()&fs.ModeSymlink != 0
	switch skips := &s.target.skips; {
	case link && !skips.follows && !s.target.write:
	case link:
		s.found(entry{p, true})
	case skips.skip(e.Name(), e.IsDir()), !e.IsDir() && s.target.globs == nil && skips.outside(s.target.path+"/"+p): // as given, or past its links
	case e.IsDir():
		s.descend(p)
	default:
		s.found(entry{path: p})
	}
}

func (s *survey) found(e entry) bool {
	s.done = s.done || !s.visit(e)
	return !s.done
}

// each reads a folder a part at a time. One that cannot be read is closed to the agent too.
func (s *survey) each(dir string, use func(fs.DirEntry)) {
	f, err := os.Open(dir + "/.") // which fails at once for a pipe, where opening it would wait
	if errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) {
		s.unclear("the host has too many files open to look into %s", shown(dir))
	}
	if err != nil {
		return
	}
	defer f.Close()
	for err == nil && s.count() {
		var entries []fs.DirEntry
		entries, err = f.ReadDir(256)
		for _, e := range entries {
			if s.count() {
				use(e)
			}
		}
	}
}

func (s *survey) count() bool {
	s.entries++
	if s.entries > maxEntries {
		s.unclear("it reads more than a million files, too many to check against the rules")
		s.done = true
	}
	return !s.done
}

// followLinks adds the symlinks that a wildcard matches, or that a program goes through, to the call's targets.
func (j *judgement) followLinks() {
	for i := 0; i < len(j.targets); i++ {
		t := j.targets[i]
		if t.search || !j.surveyable(&t) || t.globs == nil && (!t.deep || !t.skips.follows) {
			continue
		}
		j.survey(&t, func(string) bool { return t.skips.follows }, func(e entry) bool {
			if e.link {
				through := t.access
				through.glob, through.maybe, through.named = false, true, false
				known := len(j.accesses)
				j.touch("/", j.resolve(e.path), through)
				if len(j.accesses) > known {
					j.targets = append(j.targets, j.locate(j.accesses[known]))
				}
			}
			return j.spend(0)
		})
	}
}
