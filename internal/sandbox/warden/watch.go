//go:build linux

package warden

import (
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// watchWalls sends the path of a mount among held as soon as that has gone. The kernel
// removes a mount from a sandbox when the file that it covers is replaced or deleted outside.
func watchWalls(mountinfo *os.File, held []string) (<-chan string, error) {
	walls, err := readMounts(mountinfo)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(walls, func(_, path string) bool { return !slices.Contains(held, path) })
	for _, path := range held {
		if !slices.Contains(slices.Collect(maps.Values(walls)), path) {
			return nil, fmt.Errorf("%s changed while the sandbox was being made", path)
		}
	}
	gone := make(chan string, 1)
	go func() {
		for {
			_, _ = unix.Poll([]unix.PollFd{{Fd: int32(mountinfo.Fd()), Events: unix.POLLPRI}}, -1) // looking too often does no harm
			now, err := readMounts(mountinfo)
			for id, path := range walls { // by id, as a mount moves with its folder
				if err != nil || now[id] == "" {
					gone <- path
					return
				}
			}
		}
	}()
	return gone, nil
}

var mountEscapes = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

// readMounts returns the place of each mount, by its id.
func readMounts(mountinfo *os.File) (map[string]string, error) {
	if _, err := mountinfo.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	table, err := io.ReadAll(mountinfo)
	mounts := map[string]string{}
	for line := range strings.Lines(string(table)) {
		if fields := strings.Split(line, " "); len(fields) > 4 {
			mounts[strings.Clone(fields[0])] = strings.Clone(mountEscapes.Replace(fields[4]))
		}
	}
	return mounts, err
}
