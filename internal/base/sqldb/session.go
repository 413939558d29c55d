package sqldb

import (
	"cmp"
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// pingEvery is well under silenceTime.
const pingEvery = 3 * time.Second

// session is a connection whose locks last for as long as it does.
type session struct{ *pgx.Conn }

func (p *Postgres) session(ctx context.Context, statement string, args ...any) (session, error) {
	conn, err := pgx.ConnectConfig(ctx, p.config)
	if err != nil {
		return session{}, cmp.Or(ctx.Err(), failure(err))
	}
	s := session{conn}
	if _, err = s.Exec(ctx, `SET idle_session_timeout = '`+silenceTime+`'`); err == nil {
		_, err = s.Exec(ctx, statement, args...)
	}
	if err != nil {
		s.close()
		return session{}, cmp.Or(ctx.Err(), failure(err))
	}
	return s, nil
}

func (s session) close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = s.Close(ctx) // the socket is closed either way
}

// keep returns when ctx ends or the connection does.
func (s session) keep(ctx context.Context, heard func(payload string)) error {
	for {
		quiet, cancel := context.WithTimeout(ctx, pingEvery)
		for quiet.Err() == nil && !s.IsClosed() {
			if n, _ := s.WaitForNotification(quiet); n != nil { // the ping names any failure
				heard(n.Payload)
			}
		}
		cancel()
		if err := ctx.Err(); err != nil {
			return err
		}
		patient, cancel := context.WithTimeout(ctx, connectTime)
		err := s.Ping(patient)
		cancel()
		if err != nil {
			return cmp.Or(ctx.Err(), failure(err))
		}
	}
}

// Lock waits until no other process has the name. Its context ends if the lock is lost.
func (p *Postgres) Lock(ctx context.Context, name string) (held context.Context, unlock func(), err error) {
	s, err := p.session(ctx, `SELECT pg_advisory_lock(`+lockKey("$1")+`)`, name)
	if err != nil {
		return nil, nil, err
	}
	// The lock outlasts ctx, as its holder may have work to finish.
	kept, release := context.WithCancel(context.WithoutCancel(ctx))
	held, lose := context.WithCancelCause(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer s.close()
		lose(s.keep(kept, func(string) {}))
	}()
	return held, func() { release(); <-done }, nil
}

// Listen calls ready once it listens, and then heard for each notification, until ctx ends or the
// connection does. Meanwhile [DB.Present] is true of the name.
func (p *Postgres) Listen(ctx context.Context, name string, channels []string, ready func(), heard func(payload string)) error {
	// Shared, as the server may not yet have noticed the end of the connection before.
	s, err := p.session(ctx, `SELECT pg_advisory_lock_shared(`+lockKey("$1")+`)`, name)
	if err != nil {
		return err
	}
	defer s.close()
	for _, channel := range channels {
		if _, err := s.Exec(ctx, `LISTEN `+pgx.Identifier{channel}.Sanitize()); err != nil {
			return failure(err)
		}
	}
	ready()
	return s.keep(ctx, heard)
}

// Present reports whether a process listens under a name. It is for PostgreSQL alone.
func (db *DB) Present(name string) (present bool, err error) {
	err = db.Get([]any{&present}, `SELECT EXISTS (SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND granted
		AND (classid::bigint << 32 | objid::bigint) = `+lockKey("$1")+`)`, name)
	return present, err
}
