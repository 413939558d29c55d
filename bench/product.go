package main

import (
	"context"
	"fmt"
	"time"
)

// product runs agents in a scratch home and serves what they say over HTTP.
type product interface {
	// launch starts the server, and returns the path that answers once it serves.
	launch() (health string, err error)
	// connect logs the client in, and returns once the product can run agents.
	connect(ctx context.Context) error
	newSession(ctx context.Context) (id string, err error)
	send(ctx context.Context, session, prompt string) error
	// events returns the path of a session's event stream, and text that only the lines with a stored message hold.
	events(session string) (path, mark string)
}

// start returns the time from launching p to its first successful reply.
func (s *scratch) start(ctx context.Context, p product) (time.Duration, error) {
	began := time.Now()
	health, err := p.launch()
	if err != nil {
		return 0, err
	}
	if err := until(ctx, time.Millisecond, func() error { return s.client.call(ctx, health, nil, nil) }); err != nil {
		return 0, fmt.Errorf("start: %w", err)
	}
	took := time.Since(began)
	if err := p.connect(ctx); err != nil {
		return 0, fmt.Errorf("connect: %w", err)
	}
	return took, nil
}
