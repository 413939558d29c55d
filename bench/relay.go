package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/coder/websocket"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/wire/steer"
)

const (
	cancelsEach = 6 // in each round, for each state of the pane
	relayTarget = 2.0
)

// relayRig is a pane that can print flat out, a consumer, and a session of the real Claude Code to cancel.
type relayRig struct {
	*scratch
	model   *model.Server
	api     *api.Client
	printer proc.ID
	pane    string // its session
	victim  string
	updates
}

// relayCost times a cancel that shares its socket, hub and link with a pane's output.
func relayCost(ctx context.Context, l *lab) error {
	server := model.New()
	defer server.Close()
	return l.inScratch(ctx, func(ctx context.Context, s *scratch) error {
		r := &relayRig{scratch: s, model: server}
		if err := r.start(ctx); err != nil {
			return err
		}
		next, stop := iter.Pull2(r.api.Follow(ctx, r.victim, api.FollowOptions{}))
		defer stop()
		r.updates = next

		states := []struct {
			name              string
			printing, watched bool
			took              samples
			bytes             int64
		}{{name: "still, watched", watched: true}, {name: "flat out, unwatched", printing: true}, {name: "flat out, watched", printing: true, watched: true}}
		for round := range l.rounds {
			for i := range states {
				state := &states[(i+round)%len(states)]
				bytes, err := r.cancels(ctx, state.printing, state.watched, &state.took)
				if err != nil {
					return fmt.Errorf("%s: %w", state.name, err)
				}
				state.bytes += bytes
			}
		}
		if states[2].bytes < 2*states[0].bytes {
			return errors.New("the pane's output did not reach the consumer")
		}
		for _, state := range states {
			fmt.Printf("  %-20s %s ms, ratio %.2f, %d KiB relayed\n", state.name, state.took, state.took.median()/states[0].took.median(), state.bytes>>10)
		}
		fmt.Printf("Target: a ratio of at most %.0f. Met: %v\n", relayTarget, states[2].took.median() <= relayTarget*states[0].took.median())
		return nil
	})
}

func (r *relayRig) start(ctx context.Context) (err error) {
	r.env = append(r.env, testkit.Env(r.home, r.model.URL, filepath.Dir(testkit.ClaudePath(r.root)))...)
	up := reinsUp{r.scratch}
	if _, err := r.scratch.start(ctx, up); err != nil {
		return err
	}
	if r.api, err = api.NewClient(r.client.url, r.client.token); err != nil {
		return err
	}
	if r.victim, err = up.newSession(ctx); err != nil {
		return err
	}

	// No agent prints this fast, so yes(1) goes under the name of one. Its lines all differ, so every look finds a new screen.
	var lines []string
	for n := range 97 {
		lines = append(lines, fmt.Sprintf("\x1b[38;5;%dm%s", 20+n, strings.Repeat(fmt.Sprintf("%02d ", n), 50)))
	}
	socket := filepath.Join(r.home, "tmux")
	if err := r.spawn("tmux", "-f", "/dev/null", "-S", socket, "new-session", "-d", "-x", "160", "-y", "50",
		"bash", "-c", `stty -icanon; printf '\033[?1049h'; (exec -a claude yes "$0"); :`, strings.Join(lines, "\n")); err != nil {
		return err
	}
	return until(ctx, 50*time.Millisecond, func() error {
		watch := exec.CommandContext(ctx, r.reins, "watch", "--socket", socket, "%0")
		watch.Env = r.env
		out, err := watch.CombinedOutput()
		r.pane = strings.TrimSpace(string(out))
		if err != nil {
			return fmt.Errorf("%w: %s", err, out)
		}
		session, err := r.api.Session(ctx, r.pane)
		if err != nil || session.Terminal == nil {
			return errors.Join(err, errors.New("the pane has no session yet"))
		}
		p, err := proc.Find(session.Terminal.PID)
		r.printer = p.ID
		return err
	})
}

// cancels adds its samples, and returns how much output the consumer got meanwhile.
func (r *relayRig) cancels(ctx context.Context, printing, watched bool, took *samples) (int64, error) {
	if err := r.printer.Signal(map[bool]syscall.Signal{true: syscall.SIGCONT, false: syscall.SIGSTOP}[printing]); err != nil {
		return 0, err
	}
	ws, _, err := websocket.Dial(ctx, r.client.url+"/api/v1/relay", &websocket.DialOptions{ //nolint:bodyclose // the socket owns it
		HTTPHeader: http.Header{"Authorization": {"Bearer " + r.client.token}},
	})
	if err != nil {
		return 0, err
	}
	var bytes atomic.Int64
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		for _, data, err := ws.Read(ctx); err == nil; _, data, err = ws.Read(ctx) {
			bytes.Add(int64(len(data)))
		}
	}()
	defer func() { _ = ws.CloseNow(); <-drained }()
	send := func(m steer.Message) error {
		data, err := steer.EncodeMessage(m)
		return errors.Join(err, ws.Write(ctx, websocket.MessageText, data))
	}
	if watched {
		if err := send(steer.Message{Op: steer.OpSubscribe, Stream: r.pane, From: steer.MaxNumber, Credit: steer.MaxNumber}); err != nil {
			return 0, err
		}
	}
	for i := range cancelsEach {
		prompt := r.model.Script(model.Reply(model.Paused(make(chan struct{}), "working", " on")))
		if _, err := r.api.Send(ctx, r.victim, api.NewPrompt{Text: strconv.Itoa(i) + prompt}); err != nil {
			return 0, err
		}
		// The pause lets the agent come to rest, and differs so that cancels do not fall in step with the looks.
		if err := errors.Join(r.await(func(u api.Update) bool { return u.Delta != nil }), pause(ctx, time.Duration(200+17*i)*time.Millisecond)); err != nil {
			return 0, err
		}
		start := time.Now()
		if err := send(steer.Message{Op: steer.OpSteer, Stream: r.victim, Chunk: `{"nanoControlFrame":1,"kind":"cancel"}`}); err != nil {
			return 0, err
		}
		if err := r.await(func(u api.Update) bool {
			return u.Event != nil && u.Event.Transition != nil && u.Event.Transition.To == api.StateInterrupted
		}); err != nil {
			return 0, err
		}
		took.add(millis(time.Since(start)))
	}
	return bytes.Load(), nil
}

// updates is a session's stream.
type updates func() (api.Update, error, bool)

func (next updates) await(wanted func(api.Update) bool) error {
	for {
		u, err, more := next()
		if err != nil || !more {
			return errors.Join(err, errors.New("the session's stream ended"))
		}
		if wanted(u) {
			return nil
		}
	}
}
