package mask

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/reins/reins/internal/agent/claude/transcript"
	"github.com/reins/reins/internal/base/secret"
)

// Transcript reads a transcript with its secrets masked, at the same length.
func Transcript(secrets *secret.Set, from io.Reader) io.Reader {
	return &maskedTranscript{secrets: secrets, from: bufio.NewReader(from)}
}

type maskedTranscript struct {
	secrets *secret.Set
	from    *bufio.Reader
	line    bytes.Reader
	long    bool // the line is too long for a hub to import, so only its length is passed on
}

func (t *maskedTranscript) Read(p []byte) (int, error) {
	if t.line.Len() > 0 {
		return t.line.Read(p)
	}
	var line []byte
	err := bufio.ErrBufferFull
	for errors.Is(err, bufio.ErrBufferFull) && len(line) <= transcript.MaxLineBytes {
		var part []byte
		part, err = t.from.ReadSlice('\n')
		line = append(line, part...)
	}
	unfinished := errors.Is(err, bufio.ErrBufferFull)
	if err != nil && !unfinished && (len(line) == 0 || !errors.Is(err, io.EOF)) {
		return 0, err
	}
	if t.long || unfinished {
		copy(line, bytes.Repeat([]byte("*"), len(bytes.TrimSuffix(line, []byte("\n")))))
	}
	t.long = unfinished
	t.line.Reset(t.secrets.MaskLine(line))
	return t.line.Read(p)
}
