package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/gate/policy"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
)

const (
	ruleCount  = 1000
	bashCalls  = 20
	judgements = 500
	gateTarget = 0.01
)

// gateLines go from what agents mostly run to a long line that meets many rules.
var gateLines = []string{
	"go test ./...",
	"git status --short",
	"cd internal/api && go vet ./... 2>&1 | tail -n 20 > /tmp/vet.log",
	`grep -rn "TODO" src docs | xargs -n 1 echo; git diff main -- src/a.go src/b.go`,
}

// gateCost times verdicts beside the quickest Bash call of the real Claude Code.
func gateCost(ctx context.Context, l *lab) error {
	home := filepath.Join(l.dir, "gate")
	work := filepath.Join(home, "work")
	if err := os.MkdirAll(filepath.Join(work, "internal", "api"), 0o700); err != nil {
		return err
	}
	file, err := policy.Parse(manyRules(), policy.OfHub)
	if err != nil {
		return err
	}
	g := gate.Gate{ReinsHome: filepath.Join(home, ".reins"), UserHome: home, OnDisk: true}.With(file.Rules, nil)

	var bash samples
	verdicts := make([]samples, len(gateLines))
	for range l.rounds {
		calls, err := timeBashCalls(ctx, l, home, work)
		if err != nil {
			return err
		}
		bash.add(calls.median())
		for i, line := range gateLines {
			start := time.Now()
			for range judgements {
				g.Judge(gate.Call{Tool: "Bash", Kind: "shell", Command: line, Cwd: work, Workspace: work})
			}
			verdicts[i].add(millis(time.Since(start)) / judgements)
		}
	}
	fmt.Printf("One Bash call: %s ms. A verdict against %d rules, target under %.0f%%:\n", bash, len(file.Rules), 100*gateTarget)
	for i, line := range gateLines {
		share := verdicts[i].median() / bash.median()
		fmt.Printf("  %.3f ms  %.2f%%  met: %-5v  %s\n", verdicts[i].median(), 100*share, share < gateTarget, line)
	}
	return nil
}

// manyRules are half commands and half paths, of all three actions. A tenth are for the programs that the lines run.
func manyRules() string {
	var text strings.Builder
	for i := range ruleCount {
		fmt.Fprintf(&text, "[[rule]]\naction = %q\n", []string{"allow", "ask", "deny"}[i%3])
		switch {
		case i%10 == 0:
			fmt.Fprintf(&text, "tool = 'shell'\ncommand = '%s verb%d *'\n", []string{"go", "git"}[i/10%2], i)
		case i%2 == 0:
			fmt.Fprintf(&text, "tool = 'shell'\ncommand = 'tool%d run *'\n", i)
		case i%4 == 1:
			fmt.Fprintf(&text, "tool = 'read'\npath = '**/area%d/**'\n", i)
		default:
			fmt.Fprintf(&text, "tool = 'edit'\npath = 'part%d/*.gen%d'\n", i, i)
		}
	}
	return text.String()
}

// timeBashCalls runs Claude Code alone, and times each `ls` from the model's call to its next request.
func timeBashCalls(ctx context.Context, l *lab, home, work string) (samples, error) {
	server := model.New()
	defer server.Close()
	var (
		mu     sync.Mutex
		stamps []time.Time
	)
	stamp := model.Call(func() {
		mu.Lock()
		defer mu.Unlock()
		stamps = append(stamps, time.Now())
	})
	prompt := server.Script(slices.Repeat([]model.Step{model.Reply(stamp, model.Tool("Bash", map[string]any{"command": "ls"}))}, bashCalls+1)...)

	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, testkit.ClaudePath(l.root), "-p", "--permission-mode=default", prompt)
	cmd.Dir, cmd.Env = work, testkit.Env(home, server.URL)
	if output, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("run Claude Code: %w\n%s", err, output)
	}
	results := server.Requests()[len(server.Requests())-1].ToolResults
	if len(results) != bashCalls+1 || slices.ContainsFunc(results, func(r model.ToolResult) bool { return r.IsError }) {
		return nil, errors.New("not every Bash call ran")
	}
	mu.Lock()
	defer mu.Unlock()
	var calls samples
	for i := 1; i < len(stamps); i++ {
		calls.add(millis(stamps[i].Sub(stamps[i-1])))
	}
	return calls, nil
}
