package hub

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude/transcript"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/link/protocol9"
	wire "github.com/reins/reins/wire/link"
)

const (
	bulkTime  = 15 * time.Minute
	bulkTries = 3

	pieceBytes = 512 << 10
	pieceTime  = 10 * time.Second
)

// deliveryKey names a file that the hub waits for. Only the host that was asked can send it, and only once.
type deliveryKey struct{ host, id string }

// delivery is where that file goes.
type delivery struct {
	mu       sync.Mutex
	to       io.WriterAt
	sender   string // the request that has begun it
	received int64
	whole    bool
}

// piece is the next part of a delivery. The host may post it to another replica than the one that waits.
type piece struct {
	Delivery string `json:"delivery"`
	Sender   string `json:"sender"`
	Data     []byte `json:"data"`
	Last     bool   `json:"last,omitempty"`
}

var errNoDelivery = problem.New(api.CodeNotFound, "The hub waits for no such delivery from this host.")

func (h *Hub) receiveBulk(w http.ResponseWriter, r *http.Request, host *store.Host) error {
	p := &piece{Delivery: r.PathValue("delivery"), Sender: ids.New()}
	take := func() error { return h.takePiece(host.ID, p) }
	if replica, _, _ := strings.Cut(p.Delivery, "-"); replica != h.store.Replica {
		if alive, err := h.store.Alive(replica); !alive {
			return cmp.Or[error](err, errNoDelivery)
		}
		take = func() error {
			_, err := h.forward(r.Context(), route{host: host.ID, replica: replica}, note{Piece: p, Patience: pieceTime})
			if errors.Is(err, errNoReply) {
				return errNoDelivery
			}
			return err
		}
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bulkTime)) // both of the server's protocols take one
	body := http.MaxBytesReader(w, r.Body, api.MaxTranscriptBytes)
	for !p.Last {
		var err error
		p.Data, err = io.ReadAll(io.LimitReader(body, pieceBytes))
		if _, over := errors.AsType[*http.MaxBytesError](err); over {
			return tooLarge("A transcript", api.MaxTranscriptBytes)
		} else if err != nil {
			return problem.New(api.CodeInvalid, "The delivery broke off: %v.", err)
		}
		p.Last = len(p.Data) < pieceBytes
		if err := take(); err != nil {
			return err
		}
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (h *Hub) takePiece(host string, p *piece) error {
	waiting, ok := h.deliveries.Load(deliveryKey{host, p.Delivery})
	if !ok {
		return errNoDelivery
	}
	d := waiting.(*delivery)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.sender = cmp.Or(d.sender, p.Sender); d.sender != p.Sender {
		return errNoDelivery
	}
	n, err := d.to.WriteAt(p.Data, d.received)
	d.received, d.whole = d.received+int64(n), p.Last && err == nil
	return err
}

// fetch copies a transcript as it was at one moment, and returns its size. A file that
// moves meanwhile may have been rewritten and not only added to, so it is read again from its start.
func (h *Hub) fetch(ctx context.Context, f hostFile, to *os.File) (int64, error) {
	before, err := f.stat(ctx, h)
	for range bulkTries {
		if err != nil {
			return 0, err
		}
		n, failed := h.deliver(ctx, f, to)
		var after fileState
		switch after, err = f.stat(ctx, h); {
		case err != nil:
			return 0, err
		case after == before && (failed != nil || n == after.size):
			return n, failed
		}
		before = after
	}
	return 0, problem.New(agent.CodeConversationInUse, "The conversation keeps changing on %s, so something is writing to it. Quit that, and import again.", f.host.Name)
}

type fileState struct{ size, mtime int64 }

func (f hostFile) stat(ctx context.Context, h *Hub) (fileState, error) {
	tail, err := f.probe(ctx, h, f.SizeBytes)
	switch {
	case err != nil:
		return fileState{}, err
	case tail.Absent:
		return fileState{}, problem.New(agent.CodeConversationMissing, "The conversation's file on %s has just been moved or removed.", f.host.Name)
	case tail.NewOffset > api.MaxTranscriptBytes:
		return fileState{}, tooLarge("A transcript", api.MaxTranscriptBytes)
	}
	return fileState{tail.NewOffset, protocol9.Value(tail.MtimeMs)}, nil
}

func (h *Hub) deliver(ctx context.Context, f hostFile, to *os.File) (int64, error) {
	key, d := deliveryKey{f.host.ID, h.store.Replica + "-" + ids.Secret()}, &delivery{to: to}
	h.deliveries.Store(key, d)
	defer h.deliveries.Delete(key)
	request := &wire.BulkRequest{DeliveryID: key.id, What: transcript.What(f.ProjectSlug, f.SessionID), PostURL: link.PathBulk + "/" + key.id}
	if !h.speaksReins(f.host) { // a reins host knows better by which address it reaches the hub
		request.PostURL = strings.TrimRight(h.URL, "/") + request.PostURL
	}
	if _, err := askFor[*wire.BulkDelivered](ctx, h, f.host, request, bulkTime); err != nil {
		return 0, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.whole {
		return 0, garbled(f.host)
	}
	return d.received, nil
}
