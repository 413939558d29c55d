package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/reins/reins/api"
)

const (
	sendsEach  = 40 // in each round, of each kind
	warmSends  = 10
	meshTarget = 2.0
)

// meshCost times a message to an idle stand-in, and an owner's prompt to the same one.
func meshCost(ctx context.Context, l *lab) error {
	return l.inScratch(ctx, func(ctx context.Context, s *scratch) error {
		if _, err := s.start(ctx, reinsUp{s}); err != nil {
			return err
		}
		client, err := api.NewClient(s.client.url, s.client.token)
		if err != nil {
			return err
		}
		session, err := client.CreateSession(ctx, api.NewSession{Cwd: s.work, Mesh: &api.Join{Name: "idle", Role: "worker"}})
		if err != nil {
			return err
		}
		next, stop := iter.Pull2(client.Follow(ctx, session.ID, api.FollowOptions{}))
		defer stop()
		stream := updates(next)

		tell := func(to string) func() error {
			return func() error {
				_, err := client.Tell(ctx, api.NewMessage{To: to, Text: "hello"})
				return err
			}
		}
		kinds := []struct {
			name string
			send func() error
			took samples
		}{
			{name: "an owner's prompt", send: func() error {
				_, err := client.Send(ctx, session.ID, api.NewPrompt{Text: "hello"})
				return err
			}},
			{name: "a message to a name", send: tell("idle")},
			{name: "a message to a role", send: tell("@worker")},
		}
		for n := range (warmSends + l.rounds*sendsEach) * len(kinds) {
			kind := &kinds[n%len(kinds)]
			if err := errors.Join(stream.await(isIdle), pause(ctx, time.Duration(10+n%17)*time.Millisecond)); err != nil {
				return err
			}
			start := time.Now()
			if err := kind.send(); err != nil {
				return err
			} else if err := stream.await(isDelivery); err != nil {
				return err
			}
			if n >= warmSends*len(kinds) {
				kind.took.add(millis(time.Since(start)))
			}
		}
		worst := 0.0
		for _, kind := range kinds {
			ratio := kind.took.median() / kinds[0].took.median()
			worst = max(worst, ratio)
			fmt.Printf("  %-20s %s ms, ratio %.2f\n", kind.name, kind.took, ratio)
		}
		fmt.Printf("Target: a ratio of at most %.0f. Met: %v\n", meshTarget, worst <= meshTarget)
		return nil
	})
}

func isIdle(u api.Update) bool { return u.Session != nil && u.Session.Status == api.StatusDone }

// isDelivery reports whether the hub has stored that the agent has a prompt or a message.
func isDelivery(u api.Update) bool {
	return u.Event != nil && (u.Event.Kind == api.EventPeer || u.Event.Prompt != nil && u.Event.Prompt.State == api.PromptDelivered)
}
