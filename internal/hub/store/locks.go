package store

import "context"

// Lock waits until nobody has the name, on this replica or another. Its context ends if the lock is lost.
func (s *Store) Lock(ctx context.Context, name string) (held context.Context, unlock func(), err error) {
	kept, _ := s.locks.LoadOrStore(name, make(chan struct{}, 1))
	turn := kept.(chan struct{})
	select {
	case turn <- struct{}{}:
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
	if s.db.Postgres == nil {
		return ctx, func() { <-turn }, nil
	}
	held, release, err := s.db.Postgres.Lock(ctx, name)
	if err != nil {
		<-turn
		return nil, nil, err
	}
	return held, func() { release(); <-turn }, nil
}

// Shared reports whether other replicas may have the database open.
func (s *Store) Shared() bool { return s.post != nil }

// Alive reports whether a replica is in touch with the database.
func (s *Store) Alive(replica string) (bool, error) {
	if replica == s.Replica || !s.Shared() {
		return replica == s.Replica, nil
	}
	return s.db.Present("replica/" + replica)
}
