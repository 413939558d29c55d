package store

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/ids"
)

// chunkBytes bounds both the memory of a transfer and how long it holds up other writes.
const chunkBytes = 512 << 10

// AddBlob stores what body holds. Once that is whole, keep is called in the
// same transaction that makes it visible, and may refuse it.
func (s *Store) AddBlob(body io.Reader, mediaType string, keep func(*Tx, api.Blob) error) (api.Blob, error) {
	upload := ids.New()
	blob, err := s.addChunks(upload, body, mediaType)
	if err == nil {
		err = s.Write(func(tx *Tx) error {
			if tx.tx.Exec(`UPDATE uploads SET touched_at = $2, media_type = $3 WHERE blob = $1`, blob.ID, time.Now().UnixMilli(),
				mediaType) > 0 {
				tx.tx.Exec(`DELETE FROM uploads WHERE id = $1`, upload)
			} else {
				tx.tx.Exec(`UPDATE uploads SET blob = $2, size = $3 WHERE id = $1`, upload, blob.ID, blob.Size)
			}
			return keep(tx, blob)
		})
	}
	if err != nil {
		// If this fails too, the sweep gets it.
		_ = s.Write(func(tx *Tx) error {
			tx.tx.Exec(`DELETE FROM uploads WHERE id = $1`, upload)
			return nil
		})
	}
	return blob, err
}

func (s *Store) addChunks(upload string, body io.Reader, mediaType string) (api.Blob, error) {
	blob, hash := api.Blob{MediaType: mediaType}, sha256.New()
	for n := 0; ; n++ {
		chunk, err := io.ReadAll(io.LimitReader(body, chunkBytes))
		if err != nil {
			return blob, fmt.Errorf("read blob: %w", err)
		}
		hash.Write(chunk)
		blob.Size += int64(len(chunk))
		err = s.Write(func(tx *Tx) error {
			if n == 0 {
				tx.tx.Exec(`INSERT INTO uploads VALUES ($1, NULL, 0, $2, $3)`, upload, mediaType, time.Now().UnixMilli())
			}
			if len(chunk) > 0 {
				tx.tx.Exec(`INSERT INTO chunks VALUES ($1, $2, $3)`, upload, n, chunk)
			}
			return nil
		})
		if err != nil || len(chunk) < chunkBytes {
			blob.ID = hex.EncodeToString(hash.Sum(nil))
			return blob, err
		}
	}
}

// PutBlob stores data that is at hand under its hash, unless that is there.
func (tx *Tx) PutBlob(id string, data []byte, mediaType string) {
	upload, now := ids.New(), time.Now().UnixMilli()
	if tx.tx.Exec(`UPDATE uploads SET touched_at = $2 WHERE blob = $1`, id, now) > 0 {
		return
	}
	tx.tx.Exec(`INSERT INTO uploads VALUES ($1, $2, $3, $4, $5)`, upload, id, len(data), mediaType, now)
	for n := 0; n*chunkBytes < len(data); n++ {
		tx.tx.Exec(`INSERT INTO chunks VALUES ($1, $2, $3)`, upload, n, data[n*chunkBytes:min((n+1)*chunkBytes, len(data))])
	}
}

// Blob returns a blob's size and type.
func (r Reader) Blob(id string) (api.Blob, error) {
	blob := api.Blob{ID: id}
	err := r.sql.Get([]any{&blob.Size, &blob.MediaType}, `SELECT size, media_type FROM uploads WHERE blob = $1`, id)
	return blob, err
}

// CopyBlob writes a blob's content to w, holding no connection while w blocks.
func (r Reader) CopyBlob(w io.Writer, blob api.Blob) error {
	for n, left := 0, blob.Size; left > 0; n++ {
		var chunk []byte
		err := r.sql.Get([]any{&chunk}, `SELECT data FROM chunks JOIN uploads ON id = upload WHERE blob = $1 AND n = $2`, blob.ID, n)
		if err != nil {
			return err
		}
		if _, err := w.Write(chunk); err != nil {
			return err
		}
		left -= int64(len(chunk))
	}
	return nil
}

// UseBlob keeps a blob for as long as the session, if that exists.
func (tx *Tx) UseBlob(session, blob string) {
	tx.tx.Exec(`INSERT INTO blob_uses SELECT id, $2 FROM sessions WHERE id = $1 ON CONFLICT DO NOTHING`, session, blob)
}

// UsesBlob reports whether a blob belongs to a session.
func (r Reader) UsesBlob(session, blob string) (bool, error) {
	return r.hasRow(`SELECT 1 FROM blob_uses WHERE session = $1 AND blob = $2`, session, blob)
}

// TokenUsesBlob reports whether a blob belongs to a session that a token for CI has started.
func (r Reader) TokenUsesBlob(token, blob string) (bool, error) {
	return r.hasRow(`SELECT 1 FROM blob_uses u JOIN sessions s ON s.id = u.session WHERE u.blob = $2 AND s.ci_token = $1 LIMIT 1`, token, blob)
}

func (r Reader) hasRow(query string, args ...any) (bool, error) {
	err := r.sql.Get([]any{new(int)}, query, args...)
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}
