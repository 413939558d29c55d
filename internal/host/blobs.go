package host

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/link"
)

const transferTime = 15 * time.Minute

// blobPath holds a body on its way to the hub, until the frame at seq is acknowledged.
func (r *run) blobPath(seq int64, id string) string {
	return filepath.Join(r.dir, "blobs", strconv.FormatInt(seq, 10)+"-"+id)
}

func (r *run) saveBlobs(seq int64, blobs map[string][]byte) error {
	for id, data := range blobs {
		if err := writeFile(r.blobPath(seq, id), data); err != nil {
			return fmt.Errorf("save blob: %w", err)
		}
	}
	return nil
}

func writeFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}

// removeBlobs may fail: the run's whole folder goes in the end.
func (r *run) removeBlobs() {
	folder := filepath.Join(r.dir, "blobs")
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		number, _, _ := strings.Cut(entry.Name(), "-")
		if seq, err := strconv.ParseInt(number, 10, 64); err == nil && seq <= r.cp.Pruned {
			_ = os.Remove(filepath.Join(folder, entry.Name()))
		}
	}
}

// upload gives the hub a body before the frame that names it. A failure that
// will not pass is logged, as it must not stall the lane: the event keeps its preview.
func (r *run) upload(ctx context.Context, seq int64, id string) error {
	f, err := os.Open(r.blobPath(seq, id))
	if err == nil {
		defer f.Close()
		_, err = r.transfer(ctx, http.MethodPut, id, f)
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errRefused) {
		r.host.Log.Error("the hub will not get a large body", "run", r.id, "error", err)
		return nil
	}
	return err
}

// filePath is where an attachment waits for its prompt. The hub's id is hashed, so that it cannot be a path.
func (r *run) filePath(a api.Attachment) string {
	return filepath.Join(r.dir, "files", digest([]byte(a.Blob)))
}

func (r *run) loadFiles(attachments []api.Attachment) ([]agent.File, error) {
	var files []agent.File
	for _, a := range attachments {
		data, err := os.ReadFile(r.filePath(a))
		if err != nil || digest(data) != a.Blob {
			return nil, fmt.Errorf("the attachment %s did not reach the host whole; send it again", a.Name)
		}
		files = append(files, agent.File{Name: a.Name, MediaType: a.MediaType, Data: data})
	}
	return files, nil
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func (r *run) transfer(ctx context.Context, method, id string, body io.Reader) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, transferTime)
	defer cancel()
	c := r.host.Credential
	data, err := request(ctx, method, c.Hub, []string{link.PathBlobs, r.id, id}, c.Credential, body)
	if err != nil {
		return nil, fmt.Errorf("transfer blob %s: %w", id, err)
	}
	return data, nil
}
