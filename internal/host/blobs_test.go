package host

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/testkit"
	wire "github.com/reins/reins/wire/link"
)

// promptWith sends a prompt with an attachment, for which the hub has stored a body. With "" it has none.
func (x *testRun) promptWith(text, attached, stored string) {
	id := fmt.Sprintf("%x", sha256.Sum256([]byte(attached)))
	if stored != "" {
		x.hub.with(func() { x.hub.blobs[id] = stored })
	}
	x.send(&link.Prompt{ID: text, Round: 1, NewPrompt: api.NewPrompt{Text: text, Attachments: []api.Attachment{{Name: "notes", Blob: id}}}})
}

func (r *rig) failBlobs(down bool) { r.hub.with(func() { r.hub.blobsDown = down }) }

func TestAttachment_HoldsUpLaterPromptsOverARestartButNoCancel(t *testing.T) {
	withHost(t, func(r *rig) {
		x := r.ready()
		r.failBlobs(true)
		x.promptWith("one", "first", "first")
		x.promptWith("two", "second", "second")
		x.prompt("three")
		x.send(&wire.SessionCancel{})
		r.down()
		r.up()
		r.pass(time.Minute)
		x.logged("one failed")
		x.read()

		r.failBlobs(false)
		r.pass(5 * time.Second)
		x.print("done")
		x.read("two", "second", "three")
	})
}

func TestAttachment_FailsItsPromptIfItIsMissingOrChanged(t *testing.T) {
	withHost(t, func(r *rig) {
		for _, stored := range []string{"", "something else"} {
			x := r.ready()
			x.promptWith("one", "words", stored)
			x.logged("failure prompt_failed", "held []", "one failed")
			x.read()
		}
	})
}

func TestBlob_ReachesTheHubBeforeItsFrameAndIsThenRemoved(t *testing.T) {
	withHost(t, func(r *rig) {
		x, other := r.ready(), r.ready()
		kept := func() int { return len(testkit.Must(filepath.Glob(filepath.Join(x.keeper.dir, "blobs", "*")))) }
		r.failBlobs(true)
		x.print("long story")
		x.print("say after it")
		other.print("say unharmed")
		r.down()
		r.up()
		r.pass(time.Minute)
		x.logged()
		other.logged("unharmed")
		testkit.Same(t, "blobs that wait", kept(), 1)

		r.failBlobs(false)
		r.pass(5 * time.Second)
		x.logged("blob story", "after it")
		testkit.Same(t, "blobs that are left", kept(), 0)
	})
}

func TestSecret_IsMaskedInEventsAndBlobs(t *testing.T) {
	withHost(t, func(r *rig) {
		x := r.ready()
		x.print("say "+secretValue, "long "+secretValue)
		x.logged("‹masked SHOP_API_KEY›", "blob ‹masked SHOP_API_KEY›")
		r.hub.with(func() { testkit.Same(t, "blobs on the hub", len(r.hub.blobs), 1) })
	})
}
