package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const (
	diffFiles        = 5000
	diffRepeats      = 3 // in each round
	diffTarget       = 3.0
	diffGrowthTarget = 12.0
)

const commitAll = "git init -q -b main; git add .; git -c gc.auto=0 -c user.name=bench -c user.email=bench@example.invalid commit -qm first; git gc -q"

// diffCost times `reins diff` in a pipe beside `git diff`, with a tenth of the files, all of them and ten times as many.
func diffCost(ctx context.Context, l *lab) error {
	var before samples
	for _, files := range []int{diffFiles / 10, diffFiles, diffFiles * 10} {
		var ours, gits samples
		err := l.inScratch(ctx, func(ctx context.Context, s *scratch) (err error) {
			ours, gits, err = timeDiffs(ctx, s, files)
			return err
		})
		if err != nil {
			return err
		}
		ratio := ours.median() / gits.median()
		fmt.Printf("%d files: reins diff %s ms, git diff %s ms. Ratio %.2f", files, ours, gits, ratio)
		if files == diffFiles {
			fmt.Printf(", target at most %.0f, met: %v", diffTarget, ratio <= diffTarget)
		}
		if before != nil {
			growth := ours.median() / before.median()
			fmt.Printf(". Against a tenth of the files %.1f, target at most %.0f, met: %v", growth, diffGrowthTarget, growth <= diffGrowthTarget)
		}
		fmt.Println()
		before = ours
	}
	return nil
}

func timeDiffs(ctx context.Context, s *scratch, files int) (ours, gits samples, err error) {
	timed := func(into *samples, program string, args ...string) ([]byte, error) {
		cmd := exec.CommandContext(ctx, program, args...)
		cmd.Dir, cmd.Env, cmd.Stderr = s.work, s.env, s.log
		start := time.Now()
		out, err := cmd.Output()
		into.add(millis(time.Since(start)))
		return out, err
	}
	if err := writeSources(s.work, files, "first"); err != nil {
		return nil, nil, err
	}
	if _, err := timed(new(samples), "sh", "-ec", commitAll); err != nil {
		return nil, nil, err
	}
	if err := writeSources(s.work, files, "changed"); err != nil {
		return nil, nil, err
	}
	product := reinsUp{s}
	if _, err := s.start(ctx, product); err != nil {
		return nil, nil, err
	}
	session, err := product.newSession(ctx)
	if err != nil {
		return nil, nil, err
	}
	for range s.rounds * diffRepeats {
		got, ourErr := timed(&ours, s.reins, "diff", session)
		want, gitErr := timed(&gits, "git", "diff", "--binary", "HEAD")
		if err := errors.Join(ourErr, gitErr); err != nil {
			return nil, nil, err
		}
		if !bytes.Equal(got, want) || bytes.Count(got, []byte("diff --git ")) != files {
			return nil, nil, fmt.Errorf("the patch of %d files is not git's", files)
		}
	}
	return ours, gits, nil
}

// writeSources writes files of 100 lines, 50 to a folder. Two lines of each have the word.
func writeSources(top string, files int, word string) error {
	for i := range files {
		var text strings.Builder
		for line := range 100 {
			if line%50 == 25 {
				text.WriteString(word)
			}
			fmt.Fprintf(&text, "\tvalue%d := compute(%d, %d)\n", line, i, line)
		}
		path := filepath.Join(top, "src", fmt.Sprint("part", i/50), fmt.Sprintf("file%d.go", i))
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text.String()), 0o600)); err != nil {
			return err
		}
	}
	return nil
}
