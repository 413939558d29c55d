package gate

import (
	"path"
	"slices"
	"strings"
)

// word is one argument of a command, after expansion.
type word struct {
	text  string
	glob  bool // the shell would match it against file names
	whole bool // it is quoted, so an unknown part cannot make several words of it
}

// name returns the program that w names.
func (w word) name() string {
	return strings.TrimSuffix(strings.ToLower(path.Base(w.text)), ".exe")
}

func (w word) unknown() bool { return strings.Contains(w.text, unknown) }

// uncertain reports whether the program may get something other than w's text.
func (w word) uncertain() bool { return w.glob || w.unknown() }

// couldBe reports whether w is text, or may become it.
func (w word) couldBe(text string) bool {
	if w.glob {
		ok, _ := path.Match(strings.ReplaceAll(w.text, unknown, "*"), text)
		return ok || w.text == text
	}
	return wordPattern(strings.Split(w.text, unknown)).matches(text)
}

// mayBe is couldBe for any in a list separated by spaces.
func (w word) mayBe(list string) bool { return slices.ContainsFunc(strings.Fields(list), w.couldBe) }

func (w word) isFlag() bool { return len(w.text) > 1 && w.text[0] == '-' }

func texts(words []word) []string {
	out := make([]string, len(words))
	for i, w := range words {
		out[i] = w.text
	}
	return out
}

func join(words []word) string { return strings.Join(texts(words), " ") }

// listed reports whether name is in a list separated by spaces.
func listed(list, name string) bool {
	for entry := range strings.SplitSeq(list, " ") {
		if entry == name {
			return name != ""
		}
	}
	return false
}

// abbreviates reports whether a flag is in a list, or is the start of a long one, which most programs take for it.
func abbreviates(flag, list string) bool {
	return listed(list, flag) || len(flag) > 3 && flag[1] == '-' && strings.Contains(list, flag)
}

// flagSyntax names the flags of a program that take a value.
type flagSyntax struct {
	short string // letters, which may be bundled: -Eu root
	long  string // whole flags, separated by spaces
}

type flag struct {
	name  string // with its dashes
	value word
}

type flags []flag

// value returns the last value given to any of the listed flags.
func (f flags) value(names string) (word, bool) {
	for _, one := range slices.Backward(f) {
		if abbreviates(one.name, names) {
			return one.value, true
		}
	}
	return word{}, false
}

func (f flags) has(names string) bool {
	_, ok := f.value(names)
	return ok
}

// spells is has for a program that takes no short forms of its long flags.
func (f flags) spells(name string) bool {
	return slices.ContainsFunc(f, func(one flag) bool { return one.name == name })
}

// leading reads flags as far as the first operand.
func (s flagSyntax) leading(args []word) (found flags, rest []word) {
	found, rest, _ = s.read(args)
	return found, rest
}

// split reads flags from among the operands too, as GNU programs do.
func (s flagSyntax) split(args []word) (found flags, operands []word) {
	for {
		more, rest, ended := s.read(args)
		found = append(found, more...)
		if ended || len(rest) == 0 {
			return found, append(operands, rest...)
		}
		operands, args = append(operands, rest[0]), rest[1:]
	}
}

func (s flagSyntax) read(args []word) (found flags, rest []word, ended bool) {
	for len(args) > 0 && args[0].isFlag() {
		arg := args[0]
		args = args[1:]
		name, value, attached := strings.Cut(arg.text, "=")
		wants := abbreviates(name, s.long)
		if arg.text == "--" {
			return found, args, true
		}
		if !wants && arg.text[1] != '-' {
			for i := 1; i < len(arg.text); i++ {
				name, value = "-"+arg.text[i:i+1], arg.text[i+1:]
				attached, wants = value != "", strings.Contains(s.short, name[1:])
				if wants || !attached || !isLetter(value[0]) {
					break
				}
				found = append(found, flag{name: name})
			}
		}
		f := flag{name, word{text: value, glob: arg.glob}}
		if wants && !attached && len(args) > 0 {
			f.value, args = args[0], args[1:]
		}
		found = append(found, f)
	}
	return found, args, false
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
