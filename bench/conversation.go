package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/reins/reins/internal/testkit/standin"
)

// conversation is a session of the stand-in, followed by one client.
type conversation struct {
	product product
	id      string
	mark    string
	lines   *bufio.Scanner
	hangUp  context.CancelCauseFunc
}

// converse follows a new session while fn runs, and leaves its agent running.
func (s *scratch) converse(ctx context.Context, p product, fn func(*conversation) error) error {
	id, err := p.newSession(ctx)
	if err != nil {
		return fmt.Errorf("new session: %w", err)
	}
	ctx, hangUp := context.WithCancelCause(ctx)
	defer hangUp(nil)
	path, mark := p.events(id)
	stream, err := s.client.open(ctx, path, "text/event-stream", nil)
	if err != nil {
		return err
	}
	defer stream.Close()
	lines := bufio.NewScanner(stream)
	lines.Buffer(make([]byte, 1<<20), 1<<20)
	return fn(&conversation{product: p, id: id, mark: mark, lines: lines, hangUp: hangUp})
}

// delivery is how the messages of one turn reached the client, in milliseconds.
type delivery struct {
	delays samples // from the print of each to its arrival
	total  float64 // from the first print to the last arrival
}

// turn has the agent print count messages, and fails unless each arrives once and in order.
func (c *conversation) turn(ctx context.Context, count int, gap time.Duration) (delivery, error) {
	var d delivery
	limit := patience + time.Duration(count)*gap
	defer time.AfterFunc(limit, func() { c.hangUp(fmt.Errorf("waited %v", limit)) }).Stop()

	// The stream is read at once, whether or not the prompt's reply has come.
	sent := make(chan error, 1)
	go func() {
		err := c.product.send(ctx, c.id, fmt.Sprintf("go %d %d 0", count, gap.Milliseconds()))
		if err != nil {
			c.hangUp(err)
		}
		sent <- err
	}()
	err := d.read(c.lines, c.mark, count)
	return d, cmp.Or(<-sent, err)
}

func (d *delivery) read(lines *bufio.Scanner, mark string, count int) error {
	var first time.Time
	for len(d.delays) < count {
		if !lines.Scan() {
			return fmt.Errorf("%d of %d messages arrived: %w", len(d.delays), count, cmp.Or(lines.Err(), io.ErrUnexpectedEOF))
		}
		now, line := time.Now(), lines.Text()
		tick, ok := standin.FindTick(line)
		if !ok || !strings.Contains(line, mark) {
			continue
		}
		if tick.Index != len(d.delays) {
			return fmt.Errorf("message %d arrived where %d of %d was due", tick.Index, len(d.delays), count)
		}
		if first.IsZero() {
			first = tick.At
		}
		d.delays.add(millis(now.Sub(tick.At)))
		d.total = millis(now.Sub(first))
	}
	return nil
}
