package gate

import "strings"

// The programs whose operands are known to be files. An unknown word among them could be any file.
const (
	readers = "cat tac nl head tail less more bat od xxd hexdump strings base64 base32 cut sort uniq diff cmp " +
		"grep egrep fgrep rg ag ack sed cp scp rsync install tar zip source ."
	writers = "rm rmdir unlink shred mkdir mkfifo touch truncate tee mv gzip gunzip patch chmod chown chgrp setfacl"
)

// outputFlags name the file or folder that a program writes.
var outputFlags = map[string]string{
	"curl": "-o --output --output-dir", "wget": "-O -P --output-document --directory-prefix", "sort": "-o --output",
	"unzip": "-d", "git": "--output", "go": "-o", "cc": "-o", "gcc": "-o", "clang": "-o",
	"cp": "-t --target-directory", "mv": "-t --target-directory", "ln": "-t --target-directory", "install": "-t --target-directory",
}

// operandUse says how a program uses its operands, other than a last one that the rest go into.
func operandUse(name string, found flags) access {
	inPlace := name == "sed" && found.has("-i -I --in-place") || name == "perl" && found.has("-i") || name == "install" && found.has("-d")
	if inPlace || listed(writers, name) {
		return access{file: true, write: true, reads: inPlace || listed("mv gzip", name)}
	}
	return access{file: listed(readers, name)}
}

// onlyLooks knows the programs, beside the readers, that never write their operands.
func onlyLooks(name string, operands []word) bool {
	if name == "git" {
		return len(operands) > 0 && listed(gitReads+" grep blame add commit check-ignore cat-file ls-tree", operands[0].text)
	}
	return listed("jq wc file test [ realpath readlink basename dirname md5sum sha1sum sha256sum shasum column", name)
}

// alsoWrites notes what a program writes apart from its operands.
func (s *shell) alsoWrites(name string, found flags, operands []word) {
	written := access{file: true, write: true}
	s.flagWrites(found, outputFlags[name])
	switch name {
	case "curl", "wget", "unzip":
		if !found.has(outputFlags[name]) && (name == "curl" && found.has("-O --remote-name") || name != "curl" && !found.has("-l -p -t --spider --version")) {
			s.paths([]word{{text: "."}}, written)
		}
	case "zip":
		if len(operands) > 0 && operands[0].text != "-" {
			s.paths(operands[:1], written)
		}
	case "dd":
		for _, w := range operands {
			if to, ok := strings.CutPrefix(w.text, "of="); ok {
				s.paths([]word{{text: to}}, written)
			}
		}
	case "tar":
		// Its first word is its flags, with or without a dash.
		letters := ""
		if len(operands) > 0 && !found.has("-c -x -t -r -u --create --extract --list") {
			letters, operands = operands[0].text, operands[1:]
		}
		if archive, _ := found.value("--file"); archive.text != "" {
			operands = []word{archive}
		}
		if found.has("-x --extract") || strings.Contains(letters, "x") {
			s.paths([]word{{text: "."}}, written)
		} else if (found.has("-c -r -u --create") || strings.Contains(letters, "c")) && len(operands) > 0 && operands[0].text != "-" {
			s.paths(operands[:1], written)
		}
	}
}

// flagWrites notes the files that the listed flags name as output.
func (s *shell) flagWrites(found flags, names string) {
	for _, f := range found {
		if abbreviates(f.name, names) && f.value.text != "-" {
			s.paths([]word{f.value}, access{file: true, write: true})
		}
	}
}
