package requests

import (
	"bytes"
	"io"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
)

func TestPatchSpools(t *testing.T) {
	var spools patchSpools
	start := func(size int) *api.PatchPart {
		return testkit.Must(spools.start(func(w io.Writer) (api.PatchSummary, error) {
			_, err := w.Write(append(bytes.Repeat([]byte("x"), size-1), '!'))
			return api.PatchSummary{}, err
		}))
	}
	testkit.Same(t, "one that just fits", []any{start(patchPartBytes).Next, len(spools.spools)}, []any{"", 0})

	read, unread := start(patchPartBytes+1), start(patchPartBytes+1)
	for range maxPatchSpools {
		reply, failure := spools.more(read.Next)
		testkit.Same(t, "the last part, again", []any{failure == nil, reply}, []any{true, &api.PatchPart{Data: []byte("!")}})
		start(patchPartBytes + 1)
	}
	testkit.Same(t, "those kept", len(spools.spools), maxPatchSpools)
	for _, cursor := range []string{unread.Next, read.Next + "0", "x"} {
		_, failure := spools.more(cursor)
		testkit.Same(t, cursor, failure.Code, api.CodeNotFound)
	}
}
