package transcript

import (
	"bufio"
	"errors"
	"io"
	"iter"

	"github.com/reins/reins/internal/jsonlimit"
)

// MaxLineBytes is the longest entry that is read.
const MaxLineBytes = 32 << 20

// ErrLongLine stands for a line past [MaxLineBytes] or [jsonlimit.Line]. Those after it are still read.
var ErrLongLine = errors.New("a line is too long")

// Lines yields each line with its newline, which only the last may lack. A line is valid until the next.
func Lines(r io.Reader) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		var (
			in   = bufio.NewReaderSize(r, 16<<10)
			line []byte
			long bool
		)
		for {
			part, err := in.ReadSlice('\n')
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
				yield(nil, err)
				return
			case long && !yield(nil, ErrLongLine), !long && len(line) > 0 && !yield(line, nil), err != nil:
				return
			}
			line, long = line[:0], false
		}
	}
}
