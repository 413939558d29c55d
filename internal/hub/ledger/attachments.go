package ledger

import (
	"bytes"
	"errors"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
)

// MediaText is the type of every attachment that is neither an image nor a PDF.
const MediaText = "text/plain"

// Images are the types of picture that agents take, and that are safe to show in a page.
var Images = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// MediaType goes by content, never by what a client says, and has one type for all text.
func MediaType(data []byte) string {
	sniffed := http.DetectContentType(data)
	switch {
	case sniffed == "application/pdf" || slices.Contains(Images, sniffed):
		return sniffed
	case strings.Contains(sniffed, "utf-16"), utf8.Valid(data) && !bytes.Contains(data, []byte{0}):
		return MediaText
	}
	return MediaBytes
}

// MediaBytes is the type of whatever else.
const MediaBytes = "application/octet-stream"

// attach checks uploads against the limits, and returns them with their true sizes and types.
func (q promptQueue) attach(asked []api.Attachment) ([]api.Attachment, error) {
	if len(asked) > api.MaxAttachments {
		return nil, problem.New(api.CodeTooLarge, "A prompt takes %d attachments at most, not %d.", api.MaxAttachments, len(asked))
	}
	var (
		attachments     []api.Attachment
		total, textSize int64
	)
	for _, a := range asked {
		a.Name = text.Line(a.Name, 255)
		blob, err := q.tx.Blob(a.Blob)
		switch {
		case errors.Is(err, store.ErrNotFound):
			return nil, problem.New(api.CodeInvalid, "The attachment %s was not uploaded, or too long ago. Upload it again.", a.Name)
		case err != nil:
			return nil, err
		case blob.MediaType == MediaText:
			textSize += blob.Size
		case blob.MediaType != "application/pdf" && !slices.Contains(Images, blob.MediaType):
			return nil, problem.New(api.CodeInvalid,
				"%s is not a PNG, JPEG, GIF or WebP image, a PDF, or text in UTF-8 or UTF-16. "+
					"Put it in the session's folder and name it in the prompt.", a.Name)
		}
		if err := problem.Of(agent.Takes(q.s.Capabilities, blob.MediaType)); err != nil {
			return nil, err
		}
		total += blob.Size
		a.Size, a.MediaType = blob.Size, blob.MediaType
		attachments = append(attachments, a)
		q.tx.UseBlob(q.s.ID, a.Blob)
	}
	if total > api.MaxAttachmentBytes || textSize > api.MaxAttachedTextBytes {
		return nil, problem.New(api.CodeTooLarge,
			"A prompt's attachments may have %d MiB together, of which %d MiB text. "+
				"Put the files in the session's folder and name them in the prompt.",
			api.MaxAttachmentBytes>>20, api.MaxAttachedTextBytes>>20)
	}
	return attachments, nil
}
