package background

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/testkit"
)

func TestPlain(t *testing.T) {
	for output, want := range map[string]string{
		"\x1b[32m\x1b[1mVITE\x1b[22m ready\x1b[39m\r\n":  "VITE ready\n",
		"start\n 10%\r 50%\r100%\ndone\r":                "start\n100%\ndone",
		"\x1b]8;;http://a\x1b\\link\x1b]8;;\a\x1bc\a\tx": "link\tx",
		"caf\xe9": "caf\uFFFD",
	} {
		testkit.Same(t, "the text", plain(output), want)
	}
}

func TestServers_HoldOnePortForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		on := func(task string, ports ...uint16) *command {
			c := &command{task: agent.Task{ID: task}}
			for _, port := range ports {
				c.listeners = append(c.listeners, proc.Listener{Port: port})
			}
			return c
		}
		var w serverFinder
		testkit.Same(t, "at first", w.servers([]*command{on("dev", 5173), on("tests", 40001), on("build"), on("", 80)}, nil), nil)
		time.Sleep(settleTime)
		servers := w.servers([]*command{on("dev", 5173), on("tests", 40002), on("build"), on("", 80)}, nil)
		testkit.Same(t, "later", servers, []string{"dev"})
		testkit.Same(t, "while it restarts", w.servers([]*command{on("dev")}, servers), servers)
		testkit.Same(t, "once it has ended", w.servers(nil, servers), nil)
	})
}

func TestServers_AreQuiet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		on := func(task string) *command {
			return &command{task: agent.Task{ID: task}, listeners: []proc.Listener{{Port: 3000}}}
		}
		dev, busy, script := on("dev"), on("busy"), on("script")
		var f serverFinder
		after := func(wait time.Duration) []string {
			time.Sleep(wait)
			dev.cpu += wait / 50
			busy.cpu += wait / 4
			script.members = []proc.ID{{Start: uint64(time.Now().Unix())}}
			return f.servers([]*command{dev, busy, script}, nil)
		}
		after(0)
		testkit.Same(t, "soon", after(settleTime), []string{"dev"})
		testkit.Same(t, "a minute later", after(time.Minute), []string{"dev"})
		testkit.Same(t, "in the end", after(busyServerTime), []string{"dev", "busy", "script"})
	})
}

func TestWatched_OnlyServersAreLookedAtRarely(t *testing.T) {
	for onlyServers, want := range map[bool]int{false: 720, true: 120} {
		var w watched
		start, looks := time.Unix(0, 0), 0
		for w.due = start; w.due.Before(start.Add(2 * time.Hour)); w.schedule(w.due, onlyServers) {
			if !w.due.Before(start.Add(time.Hour)) {
				looks++
			}
		}
		testkit.Same(t, "the looks in its second hour", looks, want)
	}
}
