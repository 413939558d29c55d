package httpapi

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"

	"github.com/danielgtaylor/huma/v2"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
)

// maxHostBlobBytes holds an agent's longest line, even with every byte replaced by U+FFFD.
const maxHostBlobBytes = 200 << 20

// blobRoutes move the bodies that are too large for an event, for people and for hosts.
type blobRoutes struct {
	store *store.Store
}

func (g blobRoutes) register(r *router) {
	binary := map[string]*huma.MediaType{ledger.MediaBytes: {Schema: &huma.Schema{Type: "string", Format: "binary"}}}

	upload := alsoForCI(operation(Operator, "uploadBlob", "POST /blobs", "Upload a file, to attach it to a prompt within a day"))
	upload.binaryBody = true
	upload.RequestBody = &huma.RequestBody{Required: true, Content: binary}
	r.handleRaw(upload, http.StatusCreated, map[string]*huma.MediaType{"application/json": {Schema: r.schema(api.Blob{})}}, g.upload)

	download := alsoForCI(operation(Viewer, "getBlob", "GET /blobs/{id}", "Download a large body, an image or an attachment"))
	download.Parameters = []*huma.Param{{Name: "id", In: "path", Required: true, Schema: &huma.Schema{Type: "string"}}}
	r.handleRaw(download, http.StatusOK, binary, g.download)

	r.serve(unlisted(Hosts, "PUT "+link.PathBlobs+"/{run}/{blob}"), asHost(g.putRunBlob))
	r.serve(unlisted(Hosts, "GET "+link.PathBlobs+"/{run}/{blob}"), asHost(g.getRunBlob))
}

func (g blobRoutes) upload(w http.ResponseWriter, r *http.Request) error {
	if r.ContentLength > api.MaxAttachmentBytes {
		return problem.TooLarge("An attachment", api.MaxAttachmentBytes)
	}
	data, err := io.ReadAll(http.MaxBytesReader(w, r.Body, api.MaxAttachmentBytes))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return problem.TooLarge("An attachment", api.MaxAttachmentBytes)
	} else if err != nil {
		return problem.New(api.CodeInvalid, "The upload broke off: %v.", err)
	}
	blob, err := g.store.AddBlob(bytes.NewReader(data), ledger.MediaType(data), func(*store.Tx, api.Blob) error { return nil })
	if err == nil {
		writeJSON(w, http.StatusCreated, "application/json", blob)
	}
	return err
}

func (g blobRoutes) download(w http.ResponseWriter, r *http.Request) error {
	if isCI(r.Context()) {
		if own, err := g.store.TokenUsesBlob(tokenOf(r.Context()).ID, r.PathValue("id")); err != nil || !own {
			return cmp.Or(err, store.ErrNotFound)
		}
	}
	return g.sendBlob(w, r.PathValue("id"))
}

func (g blobRoutes) sendBlob(w http.ResponseWriter, id string) error {
	blob, err := g.store.Blob(id)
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
		header.Set("Content-Type", ledger.MediaBytes)
		header.Set("Content-Disposition", "attachment")
	}
	_ = g.store.CopyBlob(w, blob) // the length tells the client of a short body
	return nil
}

func (g blobRoutes) putRunBlob(w http.ResponseWriter, r *http.Request, host *store.Host) error {
	session, err := sessionOfRun(g.store.Reader, r, host)
	if err != nil {
		return err
	}
	// The start tells an image from text, which may be cut in the middle of a character or be no UTF-8 at all.
	body := http.MaxBytesReader(w, r.Body, maxHostBlobBytes)
	start, err := io.ReadAll(io.LimitReader(body, 512))
	if err != nil {
		return err
	}
	kind := ledger.MediaType(start)
	if kind == ledger.MediaBytes {
		kind = ledger.MediaText
	}
	_, err = g.store.AddBlob(io.MultiReader(bytes.NewReader(start), body), kind, func(tx *store.Tx, blob api.Blob) error {
		if blob.ID != r.PathValue("blob") {
			return problem.New(api.CodeInvalid, "The blob's content does not have its hash.")
		}
		tx.UseBlob(session, blob.ID)
		return nil
	})
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return problem.TooLarge("A blob", maxHostBlobBytes)
	}
	return err
}

func (g blobRoutes) getRunBlob(w http.ResponseWriter, r *http.Request, host *store.Host) error {
	session, err := sessionOfRun(g.store.Reader, r, host)
	if err != nil {
		return err
	}
	if used, err := g.store.UsesBlob(session, r.PathValue("blob")); err != nil {
		return err
	} else if !used {
		return store.ErrNotFound
	}
	return g.sendBlob(w, r.PathValue("blob"))
}
