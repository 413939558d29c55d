package transcript

import (
	"bufio"
	"errors"
	"io"
	"iter"

	"github.com/reins/reins/internal/base/jsonlimit"
)

// MaxLineBytes is the longest entry that is read.
const MaxLineBytes = 32 << 20

// ErrLongLine stands for a line past [MaxLineBytes] or [jsonlimit.Line]. Those after it are still read.
var ErrLongLine = errors.New("a line is too long")

// Lines yields each line with its newline, which only the last may lack. A line is valid until the next.
func Lines(r io.Reader) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for line, err := range Sized(r) {
			if !yield(line.Data, err) {
				return
			}
		}
	}
}

// Line is one line of a transcript. One that is too long has only its size.
type Line struct {
	Data []byte
	Size int64
}

// Sized is [Lines] for a reader that keeps its place in the file.
func Sized(r io.Reader) iter.Seq2[Line, error] {
	return func(yield func(Line, error) bool) {
		var (
			in   = bufio.NewReaderSize(r, 16<<10)
			line []byte
			size int64
			long bool
		)
		for {
			part, err := in.ReadSlice('\n')
			size += int64(len(part))
			if long = long || len(line)+len(part) > MaxLineBytes; !long {
				line = append(line, part...)
			}
			if !errors.Is(err, bufio.ErrBufferFull) {
				long = long || jsonlimit.Line.Check(line) != nil
			}
			switch {
			case errors.Is(err, bufio.ErrBufferFull):
				continue
			case err != nil && !errors.Is(err, io.EOF):
				yield(Line{}, err)
				return
			case long && !yield(Line{Size: size}, ErrLongLine), !long && len(line) > 0 && !yield(Line{line, size}, nil), err != nil:
				return
			}
			line, size, long = line[:0], 0, false
		}
	}
}
