//go:build !linux

package proc

import "slices"

func stdio(pid int) Stdio { return lsofStdio(pid) }

func outputPath(pid int) string { return lsofStdio(pid).Out }

func listeners(_ int, holders []ID) []Listener { return lsofListeners(holders) }

func (l Listener) open() bool {
	return slices.ContainsFunc(lsofListeners([]ID{l.Holder}), func(now Listener) bool { return now.fd == l.fd && now.name == l.name })
}
