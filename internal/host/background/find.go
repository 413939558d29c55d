// Package background finds the commands that sessions have left running, reads and stops them, and dials their ports.
//
// It goes by the machine's processes, so it works for any agent, and lists nothing that does not run. A port is dialled
// only while a process of such a command listens on it. The agent's own ports, and its MCP servers', are not among them.
package background

import (
	"cmp"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/host/run"
	"github.com/reins/reins/internal/host/sandboxes"
	"github.com/reins/reins/internal/keeper"
)

// maxCommands bounds what is listed of one run. The oldest are.
const maxCommands = 100

// table is the machine's processes at about one moment.
type table struct {
	all      []proc.Process
	children map[int][]proc.Process // oldest first
}

func readTable() (*table, error) {
	all, err := proc.List()
	slices.SortFunc(all, older)
	t := &table{all: all, children: map[int][]proc.Process{}}
	for _, p := range all {
		t.children[p.Parent] = append(t.children[p.Parent], p)
	}
	return t, err
}

func older(a, b proc.Process) int {
	return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.PID, b.PID))
}

// childrenOf leaves out any that belonged to an earlier owner of the pid.
func (t *table) childrenOf(parent proc.Process) []proc.Process {
	return slices.DeleteFunc(slices.Clone(t.children[parent.PID]), func(p proc.Process) bool { return p.Start < parent.Start })
}

// family returns some processes and all their descendants, parents first, and the processor time that they have used.
func (t *table) family(tops ...proc.Process) (found []proc.ID, cpu time.Duration) {
	seen := map[proc.ID]bool{}
	for queue := slices.Clone(tops); len(queue) > 0; queue = queue[1:] {
		if p := queue[0]; !seen[p.ID] {
			seen[p.ID] = true
			found, queue = append(found, p.ID), append(queue, t.childrenOf(p)...)
			cpu += p.CPU
		}
	}
	return found, cpu
}

// subject is where to look for one run's commands.
type subject struct {
	run.Activity
	agent proc.Process
	// The processes that have lost their parent go to the agent's own, if that adopts them. Or else a variable marks them, if any does.
	adopted bool
	marker  string
}

// subjectOf reports false if the run has no agent just now.
func subjectOf(r *run.Run) (subject, bool) {
	s := subject{Activity: r.Activity()}
	id := sandboxes.AgentIn(r.Dir)
	switch kept, terminal := r.Keeper.Agent(), r.Terminal(); {
	case id.PID != 0:
		s.adopted = true
	case kept.PID != 0 && runtime.GOOS == "linux":
		id, s.adopted = kept, true
	case kept.PID != 0:
		id, s.marker = kept, keeper.EnvRun+"="+r.ID
	case terminal != nil:
		id = (&run.TerminalState{Terminal: *terminal, Process: r.TerminalProcess}).AgentProcess()
	}
	var err error
	s.agent, err = proc.Find(id.PID)
	// An agent that has outlived its keeper has a parent whose children are anybody's.
	s.adopted = s.adopted && (r.Standing().Sandboxed || r.Keeper.Alive())
	return s, err == nil && s.agent.ID == id && !r.HasEnded()
}

// command is one command line of the agent's, as far as processes show that.
type command struct {
	tops      []proc.Process // whose parents are no part of it; the first is the oldest
	members   []proc.ID
	cpu       time.Duration // that they have used
	listeners []proc.Listener
	task      agent.Task // zero unless the agent tracks it
	out       string     // the stdout of its last top
	orphan    bool
}

func (c *command) id() string {
	return ids.From(strconv.Itoa(c.tops[0].PID), strconv.FormatUint(c.tops[0].Start, 10))
}

func (c *command) ports() []int {
	ports := []int{}
	for _, l := range c.listeners {
		ports = append(ports, int(l.Port))
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

// top is a process that starts a command, or a part of one.
type top struct {
	proc.Process
	stdio  proc.Stdio
	task   agent.Task
	orphan bool
}

// commands returns those that run in the background, oldest first.
func (t *table) commands(s subject) []*command {
	tops := append(t.started(s), t.orphans(s)...)
	slices.SortFunc(tops, func(a, b top) int { return older(a.Process, b.Process) })
	var found []*command
	for _, p := range tops {
		if i := slices.IndexFunc(found, p.belongsTo); i >= 0 {
			found[i].tops, found[i].out = append(found[i].tops, p.Process), p.stdio.Out
		} else if len(found) < maxCommands {
			found = append(found, &command{tops: []proc.Process{p.Process}, task: p.task, out: p.stdio.Out, orphan: p.orphan})
		}
	}

	var everyone []proc.ID
	commandOf := map[proc.ID]*command{}
	for _, c := range found {
		c.members, c.cpu = t.family(c.tops...)
		everyone = append(everyone, c.members...)
		for _, member := range c.members {
			commandOf[member] = c
		}
	}
	for _, l := range proc.Listeners(s.agent.PID, everyone) {
		commandOf[l.Holder].listeners = append(commandOf[l.Holder].listeners, l)
	}
	// While a turn runs, a child that the agent does not call a task is most likely the call that it waits for.
	return slices.DeleteFunc(found, func(c *command) bool {
		return s.InTurn && !c.orphan && (c.task.ID == "" || c.task.Foreground) && len(c.listeners) == 0
	})
}

// belongsTo reports whether p is of the same task as c, was started by it, or is the next in its pipeline.
func (p top) belongsTo(c *command) bool {
	first := c.tops[0]
	return p.task.ID != "" && p.task.ID == c.task.ID || p.Group == first.PID || p.stdio.Fed && p.stdio.In == c.out
}

// started returns the tops below the agent. Agents give each command a process group of its own, so that they can end that.
// Some give one to an MCP server too, which differs in that the agent talks to it. What such a helper starts is its own affair.
func (t *table) started(s subject) (tops []top) {
	if len(t.childrenOf(s.agent)) == 0 {
		return nil
	}
	agentsStdin, seen := proc.StdioOf(s.agent.PID).In, map[proc.ID]bool{}
	var visit func(parent proc.Process, inHelper bool)
	visit = func(parent proc.Process, inHelper bool) {
		seen[parent.ID] = true
		for _, child := range t.childrenOf(parent) {
			p := s.describe(child)
			if child.Group != parent.Group && (p.task.ID != "" || !inHelper && p.stdio.Known && !p.stdio.Fed) {
				tops = append(tops, p)
			} else if !seen[child.ID] {
				visit(child, inHelper || p.stdio.Fed && p.stdio.In != agentsStdin) // a wrapper passes its own stdin on
			}
		}
	}
	visit(s.agent, false)
	return tops
}

// orphans returns the tops that the agent has let go of, as with & or nohup.
func (t *table) orphans(s subject) (tops []top) {
	for _, p := range t.all {
		if p.ID == s.agent.ID || p.Start < s.agent.Start {
			continue
		}
		if s.adopted && p.Parent == s.agent.Parent || s.marker != "" && p.Parent == 1 && slices.Contains(proc.Environ(p.PID), s.marker) {
			orphan := s.describe(p)
			orphan.orphan = true
			tops = append(tops, orphan)
		}
	}
	return tops
}

func (s subject) describe(p proc.Process) top {
	described := top{Process: p, stdio: proc.StdioOf(p.PID)}
	var env []string
	for _, task := range s.Tasks {
		if task.Variable != "" && env == nil {
			env = proc.Environ(p.PID)
		}
		if task.OutputFile == filepath.Base(described.stdio.Out) || task.Variable != "" && slices.Contains(env, task.Variable) {
			described.task = task
		}
	}
	return described
}

var shells = []string{"sh", "bash", "dash", "zsh"}

// line says what a command runs. An agent wraps its own line in a screenful of shell, so that is passed over for what it has started.
func (t *table) line(c *command) string {
	var programs []string
	for _, p := range c.tops {
		args := proc.Args(p.PID)
		for isShellLine(args) && len(t.childrenOf(p)) > 0 {
			p = t.childrenOf(p)[0]
			args = proc.Args(p.PID)
		}
		programs = append(programs, strings.Join(args, " "))
	}
	return strings.Join(programs, " | ")
}

func isShellLine(args []string) bool {
	return len(args) > 2 && slices.Contains(shells, filepath.Base(args[0])) && strings.HasPrefix(args[1], "-")
}
