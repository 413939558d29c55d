package gate

import (
	"errors"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// maxTreeDepth bounds the recursion of all that follows a parsed line. Each
	// command of a chain such as a && b && c is two levels below the next.
	maxTreeDepth = 1000
	// maxStackFrames is where the parser is stopped, at a few MiB of stack.
	maxStackFrames = 4000
	// parserBite is how much the parser gets to read between two looks at its stack.
	parserBite = 128
)

var errTooDeep = errors.New("it is nested too deeply")

// parse reads a shell line in bounded memory, however it is nested.
func parse(text string) (*syntax.File, error) {
	source := &shallowReader{Reader: strings.NewReader(text)}
	file, err := syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(source, "")
	if source.stopped || err == nil && len(text) > parserBite && tooDeep(file) {
		return nil, errTooDeep
	}
	return file, err
}

// shallowReader stops feeding a parser whose stack has grown too deep. The parser
// has no limit of its own, and no program can recover from a stack overflow.
// Measuring the stack covers every way to nest, which counting brackets would not.
type shallowReader struct {
	*strings.Reader
	stopped bool
}

func (r *shallowReader) Read(p []byte) (int, error) {
	var beyond [1]uintptr
	r.stopped = r.stopped || r.Len() > 0 && int64(r.Len()) < r.Size() && runtime.Callers(maxStackFrames, beyond[:]) > 0
	if r.stopped {
		return 0, errTooDeep
	}
	return r.Reader.Read(p[:min(len(p), parserBite)])
}

// tooDeep finds the chains, which the parser reads in a loop and nests in its tree.
func tooDeep(file *syntax.File) (found bool) {
	depth := 0
	syntax.Walk(file, func(n syntax.Node) bool {
		switch {
		case n == nil:
			depth--
		case found || depth == maxTreeDepth:
			found = true
			return false
		default:
			depth++
		}
		return true
	})
	return found
}
