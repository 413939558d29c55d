package imports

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
	"github.com/reins/reins/internal/hub/cluster"
	"github.com/reins/reins/internal/hub/hostlink"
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

// Deliveries are the files that hosts have been asked to post. A host may post one to another replica than the one that waits.
type Deliveries struct {
	Store    *store.Store
	Replicas *cluster.Replicas

	waiting sync.Map // *delivery by deliveryKey
}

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

var errNoDelivery = problem.New(api.CodeNotFound, "The hub waits for no such delivery from this host.")

// Receive takes a host's post.
func (ds *Deliveries) Receive(w http.ResponseWriter, r *http.Request, host *store.Host) error {
	p := &cluster.Piece{Delivery: r.PathValue("delivery"), Sender: ids.New()}
	take := func() error { return ds.TakePiece(host.ID, p) }
	if replica, _, _ := strings.Cut(p.Delivery, "-"); replica != ds.Store.Replica {
		if alive, err := ds.Store.Alive(replica); !alive {
			return cmp.Or[error](err, errNoDelivery)
		}
		take = func() error {
			_, err := ds.Replicas.Request(r.Context(), replica, cluster.Note{Host: host.ID, Piece: p, Patience: pieceTime}, nil)
			if errors.Is(err, link.ErrNoReply) {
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
			return problem.TooLarge("A transcript", api.MaxTranscriptBytes)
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

// TakePiece adds to a file that this replica waits for.
func (ds *Deliveries) TakePiece(host string, p *cluster.Piece) error {
	waiting, ok := ds.waiting.Load(deliveryKey{host, p.Delivery})
	if !ok {
		return errNoDelivery
	}
	d := waiting.(*delivery)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.sender = cmp.Or(d.sender, p.Sender)
	if d.sender != p.Sender {
		return errNoDelivery
	}
	n, err := d.to.WriteAt(p.Data, d.received)
	d.received, d.whole = d.received+int64(n), p.Last && err == nil
	return err
}

// fetch copies a transcript as it was at one moment, and returns its size. A file that
// moves meanwhile may have been rewritten and not only added to, so it is read again from its start.
func (ds *Deliveries) fetch(ctx context.Context, f File, to *os.File) (int64, error) {
	before, err := f.stat(ctx)
	for range bulkTries {
		if err != nil {
			return 0, err
		}
		n, failed := ds.deliver(ctx, f, to)
		var after fileState
		after, err = f.stat(ctx)
		switch {
		case err != nil:
			return 0, err
		case after == before && (failed != nil || n == after.size):
			return n, failed
		}
		before = after
	}
	return 0, problem.New(agent.CodeConversationInUse,
		"The conversation keeps changing on %s, so something is writing to it. Quit that, and import again.", f.host.Name)
}

type fileState struct{ size, mtime int64 }

func (f File) stat(ctx context.Context) (fileState, error) {
	tail, err := f.probe(ctx, f.SizeBytes)
	switch {
	case err != nil:
		return fileState{}, err
	case tail.Absent:
		return fileState{}, problem.New(agent.CodeConversationMissing,
			"The conversation's file on %s has just been moved or removed.", f.host.Name)
	case tail.NewOffset > api.MaxTranscriptBytes:
		return fileState{}, problem.TooLarge("A transcript", api.MaxTranscriptBytes)
	}
	return fileState{tail.NewOffset, protocol9.Value(tail.MtimeMs)}, nil
}

func (ds *Deliveries) deliver(ctx context.Context, f File, to *os.File) (int64, error) {
	key, d := deliveryKey{f.host.ID, ds.Store.Replica + "-" + ids.Secret()}, &delivery{to: to}
	ds.waiting.Store(key, d)
	defer ds.waiting.Delete(key)
	request := &wire.BulkRequest{
		DeliveryID: key.id, What: transcript.What(f.ProjectSlug, f.SessionID),
		PostURL: f.links.URLFor(f.host.ID, link.PathBulk+"/"+key.id),
	}
	if _, err := hostlink.Ask(ctx, f.links, f.host.ID, link.Service[*wire.BulkDelivered](request), bulkTime); err != nil {
		return 0, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.whole {
		return 0, hostlink.Garbled(f.host)
	}
	return d.received, nil
}
