// Command bench measures reins and prints each figure beside its target. A
// missed target is reported; only a benchmark that could not be finished, as
// when a message is lost, is a failure. It needs Linux, for /proc.
//
//	go run ./bench [-rounds N] [-reins BINARY] [-dir DIR] [NAME...]
//
// To add a benchmark, write it in a file of its own and list it in benchmarks.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"
)

type benchmark struct {
	name, about string
	run         func(context.Context, *lab) error
}

var benchmarks = []benchmark{
	{"peer", "delay, memory and start-up beside HAPI " + hapiVersion, peer},
	{"gate", "a verdict against 1,000 rules beside one Bash call of Claude Code", gateCost},
	{"hook", "the round trip of a hook beside reins version", hookCost},
	{"relay", "a cancel while a watched pane prints flat out", relayCost},
	{"mesh", "a message to an idle agent beside an owner's prompt", meshCost},
	{"fleet", "2,000 sessions on one hub beside the raw store", fleetCost},
	{"postgres", "one round of the fleet on PostgreSQL", postgresCost},
	{"history", "reads and memory with ten times the history", historyCost},
	{"queue", "starting the next task and loading the inbox with 100 and 10,000 waiting", queueCost},
	{"app", "opening a long and a short session in Chromium", app},
	{"diff", "a patch of 5,000 files beside git diff", diffCost},
	{"snapshot", "the snapshots around a turn in 50,000 files beside git status", snapshotCost},
	{"worktree", "a ready worktree of 50,000 files beside git worktree add", worktreeCost},
	{"sandbox", "what a sandbox adds to a start, to memory and to a download, beside srt " + srtVersion, sandboxCost},
	{"preview", "a request through a preview beside one through a plain reverse proxy", previewCost},
}

func main() {
	if os.Getenv(serveAt) != "" {
		playServer()
	}
	if os.Getenv(floorAgent) != "" {
		playFloor()
	}
	var l lab
	flag.IntVar(&l.rounds, "rounds", 5, "how often to repeat each measurement")
	flag.StringVar(&l.reins, "reins", "", "measure this `binary`, in place of one built from the tree")
	// /tmp is often held in memory, where a sync costs nothing.
	flag.StringVar(&l.dir, "dir", "/var/tmp", "a `folder` on a disk, for scratch homes")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "Usage: go run ./bench [flags] [NAME...]\n\nWithout a name, it runs them all:")
		for _, b := range benchmarks {
			fmt.Fprintf(os.Stderr, "  %-8s %s\n", b.name, b.about)
		}
		fmt.Fprintln(os.Stderr, "\nFlags:")
		flag.PrintDefaults()
	}
	flag.Parse()

	chosen, err := choose(flag.Args())
	if l.rounds < 1 {
		err = errors.New("-rounds must be at least 1")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		flag.Usage()
		os.Exit(2)
	}
	if err := run(&l, chosen); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func choose(names []string) ([]benchmark, error) {
	if len(names) == 0 {
		return benchmarks, nil
	}
	var chosen []benchmark
	for _, name := range names {
		i := slices.IndexFunc(benchmarks, func(b benchmark) bool { return b.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no benchmark %q", name)
		}
		chosen = append(chosen, benchmarks[i])
	}
	return chosen, nil
}

func run(l *lab, chosen []benchmark) (err error) {
	if runtime.GOOS != "linux" {
		return errors.New("memory is read from /proc, so this runs only on Linux")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if err := l.open(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.close()) }()
	if err := l.build(ctx); err != nil {
		return err
	}
	if err := describeMachine(l.dir); err != nil {
		return err
	}
	for _, b := range chosen {
		fmt.Printf("\n%s: %s\n", b.name, b.about)
		began, before := time.Now(), stolen()
		if err := b.run(ctx, l); err != nil {
			return fmt.Errorf("%s: %w", b.name, err)
		}
		fmt.Printf("The machine's neighbours took %.1f%% of its time.\n", 100*(stolen()-before).Seconds()/time.Since(began).Seconds())
	}
	return nil
}
