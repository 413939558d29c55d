package store

import (
	"context"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/base/sqldb"
)

const (
	pieceBytes   = 7800 // a notification has under 8000
	maxWaiting   = 1024 // notes, in either direction
	relistenTime = 250 * time.Millisecond
	pollEvery    = 15 * time.Second // should a ring be lost although the listener is not
)

// post joins the replicas by PostgreSQL's notifications. They carry rings, after which
// a watcher reads the tables, and notes, which are for what a broken link loses too.
//
// A notification is its sender, a space, a mark, and a piece: of topics (r), or of a note
// that goes on (c) or ends (e). One statement's arrive together and in order.
type post struct {
	store  *Store
	secret string // in the names of the channels, since any user of the server may listen and notify
	out    chan letter
	in     chan Note
	close  func()
}

// Note is a message from another replica.
type Note struct {
	From string
	Body []byte
}

type letter struct {
	to   string
	body []byte
}

// openPost returns once it listens.
func (s *Store) openPost() error {
	p := &post{store: s, out: make(chan letter, maxWaiting), in: make(chan Note, maxWaiting)}
	err := s.Write(func(tx *Tx) error {
		tx.tx.Exec(`INSERT INTO hub_keys VALUES ('channels', $1) ON CONFLICT DO NOTHING`, tx.encode(ids.Secret()))
		return tx.sql.Get([]any{&p.secret}, `SELECT doc FROM hub_keys WHERE name = 'channels'`)
	})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	p.close = func() { cancel(); running.Wait() }
	first := make(chan error, 1)
	running.Go(func() { p.listen(ctx, first) })
	running.Go(func() { p.carry(ctx) })
	if err := <-first; err != nil {
		p.close()
		return err
	}
	s.post = p
	return nil
}

// channel is a replica's, or with "" everybody's.
func (p *post) channel(replica string) string {
	return "reins_" + hex.EncodeToString(Hash(p.secret + replica)[:16])
}

func (p *post) listen(ctx context.Context, first chan<- error) {
	s := p.store
	tell := func(err error) {
		if first != nil {
			first <- err
			first = nil
		}
	}
	for {
		var note []byte
		tell(s.db.Postgres.Listen(ctx, "replica/"+s.Replica, []string{p.channel(""), p.channel(s.Replica)},
			func() { tell(nil); s.ringAll() },
			func(payload string) { note = p.heard(payload, note) }))
		select {
		case <-ctx.Done():
			return
		case <-time.After(relistenTime):
		}
	}
}

// heard takes and returns the note that is not yet whole.
func (p *post) heard(payload string, note []byte) []byte {
	from, rest, _ := strings.Cut(payload, " ")
	if from == p.store.Replica || rest == "" {
		return nil
	}
	mark, piece := rest[0], rest[1:]
	switch mark {
	case 'r':
		for topic := range strings.SplitSeq(piece, "\n") {
			p.store.Ring(Topic(topic))
		}
	case 'c':
		// The server drops a notification that equals an earlier one, so each piece has its number.
		_, piece, _ = strings.Cut(piece, " ")
		return append(note, piece...)
	case 'e':
		if body, err := base64.StdEncoding.AppendDecode(nil, append(note, piece...)); err == nil {
			select {
			case p.in <- Note{from, body}:
			default:
			}
		}
	}
	return nil
}

const notify = `SELECT count(pg_notify($1, piece)) FROM unnest($2::text[]) AS piece`

// ring is a part of the transaction, so the others hear of it even if this replica dies as it commits.
func (p *post) ring(tx *sqldb.Tx, topics []Topic) {
	var pieces []string
	for _, topic := range slices.Compact(slices.Sorted(slices.Values(topics))) {
		if last := len(pieces) - 1; last >= 0 && len(pieces[last])+len(topic) < pieceBytes {
			pieces[last] += "\n" + string(topic)
		} else {
			pieces = append(pieces, p.store.Replica+" r"+string(topic))
		}
	}
	if len(pieces) > 0 {
		tx.Send(notify, p.channel(""), pieces)
	}
}

// carry sends the notes in order, and wakes every watcher now and then.
func (p *post) carry(ctx context.Context) {
	poll := time.NewTicker(pollEvery)
	defer poll.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-poll.C:
			p.store.ringAll()
		case l := <-p.out:
			var pieces []string
			rest := base64.StdEncoding.EncodeToString(l.body)
			for ; len(rest) > pieceBytes; rest = rest[pieceBytes:] {
				pieces = append(pieces, p.store.Replica+" c"+strconv.Itoa(len(pieces))+" "+rest[:pieceBytes])
			}
			_ = p.store.sql.Get([]any{new(int)}, notify, p.channel(l.to), append(pieces, p.store.Replica+" e"+rest)) // a note may be lost
		}
	}
}

// Send hands a note to another replica, or with "" to all others. It never waits. Notes arrive whole and in order, or not at all.
func (s *Store) Send(replica string, body []byte) {
	if s.Shared() {
		select {
		case s.post.out <- letter{replica, body}:
		default:
		}
	}
}

// Notes returns those that arrive. The store must be shared.
func (s *Store) Notes() <-chan Note { return s.post.in }
