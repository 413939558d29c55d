package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/reins/reins/api"
)

const (
	shortLog, longLog = 50, 50_000
	openingsPerRound  = 4 // of each session: one takes only a few frames
	openTarget        = 2.0
)

// opening names a session, and the text of its last message.
type opening struct {
	Session string `json:"session"`
	Last    string `json:"last"`
}

// app compares how long Chromium takes to show the end of a short session and of a long one.
func app(ctx context.Context, l *lab) error {
	return l.inScratch(ctx, func(ctx context.Context, s *scratch) error {
		r := reinsUp{s}
		if _, err := s.start(ctx, r); err != nil {
			return err
		}
		short, err := r.fill(ctx, shortLog)
		if err != nil {
			return err
		}
		long, err := r.fill(ctx, longLog)
		if err != nil {
			return err
		}
		order := []opening{short, long} // to warm up
		for range l.rounds * openingsPerRound / 2 {
			order = append(order, short, long, long, short)
		}
		times, err := r.timeOpenings(ctx, order)
		if err != nil {
			return err
		}
		taps, loads := map[opening]samples{}, map[opening]samples{}
		for i := 2; i < len(order); i++ {
			taps[order[i]] = append(taps[order[i]], times[i].Tap)
			loads[order[i]] = append(loads[order[i]], times[i].Load)
		}
		row := func(name string, ms map[opening]samples) {
			ratio, verdict := ms[long].median()/ms[short].median(), "met"
			if ratio > openTarget {
				verdict = "MISSED"
			}
			fmt.Printf("%-14s %d events %v ms, %d events %v ms, ratio %.2f, target %g: %s\n", name, shortLog, ms[short], longLog, ms[long], ratio, openTarget, verdict)
		}
		row("From the list", taps)
		row("From a reload", loads)
		fmt.Println("load", load())
		return nil
	})
}

// fill makes a finished session whose log has just so many events.
func (r reinsUp) fill(ctx context.Context, events int) (opening, error) {
	var o opening
	err := r.converse(ctx, r, func(c *conversation) error {
		turn := func(messages int) (logged int, err error) {
			if _, err := c.turn(ctx, messages, 0); err != nil {
				return 0, err
			}
			var session api.Session
			err = until(ctx, patience/1000, func() error {
				err := r.client.call(ctx, "/api/v1/sessions/"+c.id, nil, &session)
				if err == nil && session.Status != api.StatusDone {
					err = fmt.Errorf("the session is %s", session.Status)
				}
				return err
			})
			return int(session.LastSeq), err
		}
		// Two turns of one message show what a turn logs besides its messages.
		first, err := turn(1)
		if err != nil {
			return err
		}
		second, err := turn(1)
		if err != nil {
			return err
		}
		messages := events - second - (second - first - 1)
		logged, err := turn(messages)
		if err == nil && logged != events {
			err = fmt.Errorf("the log has %d events, not %d", logged, events)
		}
		o = opening{Session: c.id, Last: fmt.Sprintf("TICK_%d_", messages-1)}
		return err
	})
	return o, err
}

type openTime struct{ Tap, Load float64 }

func (r reinsUp) timeOpenings(ctx context.Context, order []opening) ([]openTime, error) {
	var invite api.Invite
	if err := r.client.call(ctx, "/api/v1/invites", struct{}{}, &invite); err != nil {
		return nil, err
	}
	plan, err := json.Marshal(map[string]any{"link": invite.URL, "openings": order})
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, "node", filepath.Join(r.root, "web", "test", "stopwatch.js"), string(plan))
	// With the scratch home's marker, the browser is ended with its other processes.
	cmd.Env = []string{"HOME=" + r.home, "PATH=" + os.Getenv("PATH"), "CHROMIUM=" + os.Getenv("CHROMIUM"), r.marker}
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("drive Chromium, which make tools installs: %w", err)
	}
	var times []openTime
	if err := json.Unmarshal(output, &times); err != nil {
		return nil, fmt.Errorf("read the times: %w", err)
	}
	return times, nil
}
