package gate

import (
	"path"
	"slices"
	"strings"

	"github.com/reins/reins/internal/base/lazy"
)

// usage says what a program's arguments mean. Where it is silent, each of them
// may be a path.
type usage struct {
	flagSyntax
	text    string // flags whose value is only text, such as a message or a pattern
	pattern bool   // so is its first operand, unless -e or -f stands in for it
	deep    string // flags that make it descend into folders, or always
	here    bool   // it descends from the current folder if given none
	into    bool   // its last operand is where the others go
	chdir   string // flags that move it to another folder first
}

const always = "always"

var (
	grepFlags = flagSyntax{"efmABCdD", "--regexp --file --include --exclude --exclude-dir --max-count --directories"}
	grep      = usage{flagSyntax: grepFlags, text: "-e --regexp --include --exclude --exclude-dir", pattern: true, deep: "-r -R -d --recursive --dereference-recursive --directories", here: true}
	ripgrep   = usage{flagSyntax: flagSyntax{"efgjmrtABCEMT", "--regexp --file --glob --iglob --type --replace --max-count --max-depth"}, text: "-e --regexp -g --glob --iglob -r --replace", pattern: true, deep: always, here: true}
	forge     = usage{flagSyntax: flagSyntax{"btm", "--body --title --message --notes"}, text: "-b -t -m --body --title --message --notes"}
	recursive = usage{deep: "-r -R --recursive"}
	into      = flagSyntax{"t", "--target-directory"}
	counted   = usage{flagSyntax: flagSyntax{short: "nc"}}
	builder   = usage{flagSyntax: flagSyntax{long: "-o"}}
	archiver  = usage{deep: always}
	walker    = usage{deep: always, here: true}

	usages = map[string]usage{
		"grep": grep, "egrep": grep, "fgrep": grep,
		"rg": ripgrep, "ag": ripgrep, "ack": ripgrep,
		"fd":  {flagSyntax: flagSyntax{short: "detE"}, pattern: true, deep: always, here: true},
		"sed": {flagSyntax: flagSyntax{"ef", "--expression --file"}, text: "-e --expression", pattern: true},
		"git": {flagSyntax: flagSyntax{"CcmSG", "--message --grep --output"}, text: "-m -S -G --message --grep", chdir: "-C"},
		"gh":  forge, "glab": forge, "hg": forge, "jj": forge,
		"make": {flagSyntax: flagSyntax{"C", "--directory"}, chdir: "-C --directory"},
		"rm":   recursive, "chmod": recursive, "chown": recursive, "chgrp": recursive,
		"diff": recursive, "zip": recursive, "gzip": recursive, "setfacl": recursive,
		"ls":  {deep: "-R --recursive", here: true},
		"tar": {flagSyntax: flagSyntax{"C", "--directory --exclude"}, text: "--exclude", deep: always, chdir: "-C --directory"},
		"7z":  archiver, "ditto": archiver, "rclone": archiver,
		"du": walker, "tree": walker,
		"cp":      {flagSyntax: into, deep: "-r -R -a --recursive --archive", into: true},
		"scp":     {deep: "-r", into: true},
		"rsync":   {flagSyntax: flagSyntax{long: "--exclude"}, text: "--exclude", deep: always, into: true},
		"mv":      {flagSyntax: into, deep: always, into: true},
		"ln":      {flagSyntax: into, deep: always, into: true},
		"install": {flagSyntax: flagSyntax{"tmog", into.long}, into: true},
		"head":    counted, "tail": counted, "truncate": {flagSyntax: flagSyntax{short: "s"}}, "mkdir": {flagSyntax: flagSyntax{short: "m"}},
		"cut": {flagSyntax: flagSyntax{short: "bcdf"}, text: "-d"}, "sort": {flagSyntax: flagSyntax{"kot", "--output"}, text: "-t"},
		"curl": {flagSyntax: flagSyntax{"o", "--output --output-dir"}}, "wget": {flagSyntax: flagSyntax{"OP", "--output-document --directory-prefix"}},
		"unzip": {flagSyntax: flagSyntax{short: "d"}}, "perl": {flagSyntax: flagSyntax{short: "eE"}, text: "-e -E"},
		"jq": {pattern: true}, "mktemp": {flagSyntax: flagSyntax{short: "p"}},
		"go": builder, "cc": builder, "gcc": builder, "clang": builder,
	}

	interpreter = lazy.MustCompile(`^(python|pypy|node|nodejs|deno|bun|tsx|ruby|perl|php|lua|rscript|osascript|pwsh|sqlite|[gm]?awk)[0-9.]*$`)
)

// program follows a program that starts no others.
func (s *shell) program(name string, args []word) {
	u, known := usages[name]
	found, operands := u.split(args)
	if interpreter.MatchString(name) {
		for _, arg := range args {
			s.code(arg.text, s.dir, false)
		}
		// With a script to run, its input is data.
		if len(operands) == 0 || operands[0].text == "-" {
			s.code(s.stdin, s.dir, false)
		}
	}
	if !known && !listed(readers, name) && !listed(writers, name) || name == "fd" && found.has("-x -X --exec --exec-batch") ||
		name == "git" && len(operands) > 0 && listed("submodule bisect rebase", operands[0].text) {
		s.mayBeCommands(name, args)
	}

	s.flagPaths(found, u.text)
	if to, ok := found.value(u.chdir); ok {
		s.cd(to.text)
	}
	if name == "sed" && found.has("-i") && len(operands) > 0 && operands[0].text == "" {
		operands = operands[1:] // BSD's suffix for a backup
	}
	switch {
	case name == "git" && len(operands) > 1 && operands[0].text == "grep":
		operands = slices.Delete(operands, 1, 2)
	case u.pattern && len(operands) > 0 && !found.has("-e -f --regexp --file --expression --files"):
		operands = operands[1:]
	}
	if s.stdout != nil {
		s.print(s.output(name, found, operands))
	}
	s.alsoWrites(name, found, operands)
	s.appliesPatch(name, found, operands)
	deep := u.deep == always || found.has(u.deep)
	how := operandUse(name, found)
	how.deep, how.listing = deep, listed("ls du tree stat", name) || name == "rg" && found.spells("--files") || name == "fd" && !found.has("-x -X --exec --exec-batch")
	how.opaque = !how.file && !how.listing && !onlyLooks(name, operands)
	if name == "git" {
		s.gitReadsFiles(args, found, operands)
		s.gitEditsFiles(args)
	} else if deep {
		how.skips = skipsOf(name, found)
	}
	if listed("chmod chown chgrp", name) && len(operands) > 1 && !found.has("-w -x -r --reference") {
		operands = operands[1:] // the mode or the owner
	}
	if deep && u.here && len(operands) == 0 && (s.stdin == "" || u != ripgrep) {
		operands = []word{{text: "."}}
	}
	if last := len(operands) - 1; u.into && last > 0 && !found.has("-t --target-directory") {
		target := operands[last]
		operands = operands[:last]
		s.paths([]word{target}, access{file: true, write: true, deep: deep && found.has("-T")})
		for _, source := range operands {
			lands := path.Base(source.text)
			if name == "rsync" && strings.HasSuffix(source.text, "/") {
				lands = "."
			}
			s.paths([]word{{text: target.text + "/" + strings.ReplaceAll(lands, unknown, "_"), glob: source.glob || target.glob}}, access{write: true, deep: deep})
		}
	}
	s.paths(operands, how)
}

func (s *shell) flagPaths(found flags, text string) {
	for _, f := range found {
		if !listed(text, f.name) {
			s.paths([]word{f.value}, access{opaque: true})
		}
	}
}

// paths notes words that may be paths, or hold some: of=x, @x, x:/mnt.
func (s *shell) paths(words []word, how access) {
	for _, w := range words {
		how.glob, how.hidden = w.glob || s.globbed && !path.IsAbs(w.text) && isWild(s.dir), s.dotglob
		s.path(w.text, how)
		if strings.ContainsAny(w.text, "=@:,") && !strings.ContainsAny(w.text, "\n") {
			for piece := range strings.FieldsFuncSeq(w.text, func(r rune) bool { return strings.ContainsRune("=@:,", r) }) {
				s.path(piece, access{glob: w.glob, hidden: s.dotglob, opaque: how.opaque})
			}
		}
	}
}

func (s *shell) path(name string, how access) {
	s.touch(s.dir, name, how)
	if how.glob || path.IsAbs(name) || strings.HasPrefix(name, "..") {
		return
	}
	for _, dir := range s.left {
		if s.spend(1) {
			s.touch(dir, name, access{maybe: true, listing: how.listing, write: how.write, named: how.named})
		}
	}
}
