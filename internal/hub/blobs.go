package hub

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
)

// maxHostBlobBytes holds an agent's longest line, even with every byte replaced by U+FFFD.
const maxHostBlobBytes = 200 << 20

const mediaBytes = "application/octet-stream"

func (r router) blobRoutes() {
	binary := map[string]*huma.MediaType{mediaBytes: {Schema: &huma.Schema{Type: "string", Format: "binary"}}}

	upload := operation("uploadBlob", "POST /blobs", "Upload a file, to attach it to a prompt within a day")
	upload.RequestBody = &huma.RequestBody{Required: true, Content: binary}
	r.handleRaw(upload, http.StatusCreated, map[string]*huma.MediaType{"application/json": {Schema: r.schema(api.Blob{})}}, r.upload)

	download := operation("getBlob", "GET /blobs/{id}", "Download a large body, an image or an attachment")
	download.Parameters = []*huma.Param{{Name: "id", In: "path", Required: true, Schema: &huma.Schema{Type: "string"}}}
	r.handleRaw(download, http.StatusOK, binary, func(w http.ResponseWriter, req *http.Request) error {
		return r.sendBlob(w, req.PathValue("id"))
	})
}

func (r router) schema(v any) *huma.Schema {
	return r.api.OpenAPI().Components.Schemas.Schema(reflect.TypeOf(v), true, "")
}

func (h *Hub) upload(w http.ResponseWriter, r *http.Request) error {
	if r.ContentLength > api.MaxAttachmentBytes {
		return tooLarge("An attachment", api.MaxAttachmentBytes)
	}
	data, err := io.ReadAll(http.MaxBytesReader(w, r.Body, api.MaxAttachmentBytes))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return tooLarge("An attachment", api.MaxAttachmentBytes)
	} else if err != nil {
		return problem.New(api.CodeInvalid, "The upload broke off: %v.", err)
	}
	blob, err := h.store.AddBlob(bytes.NewReader(data), mediaType(data), func(*store.Tx, api.Blob) error { return nil })
	if err == nil {
		writeJSON(w, http.StatusCreated, "application/json", blob)
	}
	return err
}

// mediaType goes by content, never by what a client says, and calls all text plain.
func mediaType(data []byte) string {
	sniffed := http.DetectContentType(data)
	switch {
	case sniffed == "application/pdf" || slices.Contains(ledger.Images, sniffed):
		return sniffed
	case strings.Contains(sniffed, "utf-16"), utf8.Valid(data) && !bytes.Contains(data, []byte{0}):
		return ledger.MediaText
	}
	return mediaBytes
}

func (h *Hub) sendBlob(w http.ResponseWriter, id string) error {
	blob, err := h.store.Blob(id)
	if err != nil {
		return err
	}
	header := w.Header()
	header.Set("Content-Length", strconv.FormatInt(blob.Size, 10))
	header.Set("Cache-Control", "private, max-age=86400, immutable")
	header.Set("Content-Security-Policy", "default-src 'none'; sandbox")
	switch {
	case slices.Contains(ledger.Images, blob.MediaType):
		header.Set("Content-Type", blob.MediaType)
	case blob.MediaType == ledger.MediaText:
		header.Set("Content-Type", "text/plain; charset=utf-8")
	default:
		header.Set("Content-Type", mediaBytes)
		header.Set("Content-Disposition", "attachment")
	}
	_ = h.store.CopyBlob(w, blob) // the length tells the client of a short body
	return nil
}

// sessionOfRun returns the session of one of the host's own runs.
func (h *Hub) sessionOfRun(r *http.Request, host *store.Host) (string, error) {
	run, err := h.store.Run(r.PathValue("run"))
	if err != nil {
		return "", err
	}
	if run.Host != host.ID {
		return "", store.ErrNotFound
	}
	return run.Session, nil
}

func (h *Hub) putRunBlob(w http.ResponseWriter, r *http.Request, host *store.Host) error {
	session, err := h.sessionOfRun(r, host)
	if err != nil {
		return err
	}
	// The start tells an image from text, which may be cut in the middle of a character or be no UTF-8 at all.
	body := http.MaxBytesReader(w, r.Body, maxHostBlobBytes)
	start, err := io.ReadAll(io.LimitReader(body, 512))
	if err != nil {
		return err
	}
	kind := mediaType(start)
	if kind == mediaBytes {
		kind = ledger.MediaText
	}
	_, err = h.store.AddBlob(io.MultiReader(bytes.NewReader(start), body), kind, func(tx *store.Tx, blob api.Blob) error {
		if blob.ID != r.PathValue("blob") {
			return problem.New(api.CodeInvalid, "The blob's content does not have its hash.")
		}
		tx.UseBlob(session, blob.ID)
		return nil
	})
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return tooLarge("A blob", maxHostBlobBytes)
	}
	return err
}

func (h *Hub) getRunBlob(w http.ResponseWriter, r *http.Request, host *store.Host) error {
	session, err := h.sessionOfRun(r, host)
	if err != nil {
		return err
	}
	if used, err := h.store.UsesBlob(session, r.PathValue("blob")); err != nil {
		return err
	} else if !used {
		return store.ErrNotFound
	}
	return h.sendBlob(w, r.PathValue("blob"))
}
