package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reins/reins/internal/base/proc"
)

// footprint is the memory of a product's processes, in MiB.
type footprint struct {
	rss, pss float64
	agents   int // which are not in the sums
}

func (s *scratch) footprint() (footprint, error) {
	var total footprint
	tree, err := s.tree()
	if err != nil {
		return total, err
	}
	members, err := tree.Members()
	if err != nil {
		return total, err
	}
	for _, id := range members {
		if binary, _ := os.Readlink(procPath(id, "exe")); binary == s.agent {
			// Were its parent left out, a session would seem to cost next to nothing.
			if agent, _ := proc.Find(id.PID); !slices.ContainsFunc(members, func(m proc.ID) bool { return m.PID == agent.Parent }) {
				return total, fmt.Errorf("the process that runs agent %d was not found", id.PID)
			}
			total.agents++
			continue
		}
		rollup, err := os.ReadFile(procPath(id, "smaps_rollup"))
		if err != nil && !id.Running() {
			continue
		} else if err != nil {
			return total, err
		}
		var rss, pss float64
		if _, err := fmt.Sscanf(field(rollup, "Rss")+" "+field(rollup, "Pss"), "%f kB %f kB", &rss, &pss); err != nil {
			return total, fmt.Errorf("read the memory of process %d: %w", id.PID, err)
		}
		total.rss += rss / 1024
		total.pss += pss / 1024
	}
	return total, nil
}

func procPath(id proc.ID, file string) string { return "/proc/" + strconv.Itoa(id.PID) + "/" + file }

// field returns the first value of a name in one of the "name: value" files of /proc.
func field(file []byte, name string) string {
	for line := range strings.Lines(string(file)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// load returns the load average of the last minute.
func load() string {
	averages, _ := os.ReadFile("/proc/loadavg") // only shown
	minute, _, _ := strings.Cut(string(averages), " ")
	return minute
}

// stolen returns for how long this machine's cores, on average, have had work and waited for its neighbours.
func stolen() time.Duration {
	stat, _ := os.ReadFile("/proc/stat") // only shown
	var skip, ticks int64
	_, _ = fmt.Sscanf(string(stat), "cpu %d %d %d %d %d %d %d %d", &skip, &skip, &skip, &skip, &skip, &skip, &skip, &ticks)
	return time.Duration(ticks) * 10 * time.Millisecond / time.Duration(runtime.NumCPU())
}

func describeMachine(dir string) error {
	cost, err := syncTime(dir)
	if err != nil {
		return fmt.Errorf("time a sync: %w", err)
	}
	cpus, _ := os.ReadFile("/proc/cpuinfo") // only shown
	fmt.Printf("%d cores (%s), %s, fsync %.2f ms, load %s\n", runtime.NumCPU(), field(cpus, "model name"), runtime.Version(), cost, load())
	return nil
}

// syncTime returns the median milliseconds to append a page and sync it, which every commit of the hub pays.
func syncTime(dir string) (float64, error) {
	file, err := os.Create(filepath.Join(dir, "sync"))
	if err != nil {
		return 0, err
	}
	defer file.Close()
	var times samples
	for range 50 {
		time.Sleep(10 * time.Millisecond) // a disk answers faster when it is kept busy
		began := time.Now()
		if _, err := file.Write(make([]byte, 4096)); err != nil {
			return 0, err
		}
		if err := file.Sync(); err != nil {
			return 0, err
		}
		times.add(millis(time.Since(began)))
	}
	return times.median(), nil
}
