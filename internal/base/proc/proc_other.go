//go:build !linux && !darwin

package proc

// Boot is empty on this system.
func Boot() string { return "" }

// AdoptOrphans fails with [ErrUnsupported] on this system.
func AdoptOrphans() error { return ErrUnsupported }

func list() ([]Process, error)  { return nil, ErrUnsupported }
func find(int) (Process, error) { return Process{}, ErrUnsupported }
func args(int) []string         { return nil }
func environ(int) []string      { return nil }
func peer(int) (int, error)     { return 0, ErrUnsupported }
