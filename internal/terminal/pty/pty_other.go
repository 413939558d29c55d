//go:build !linux

package pty

import "errors"

// Relay exists only on Linux, as sandboxes do.
type Relay struct{}

// Start fails on this system.
func Start(Job) (*Relay, error) { return nil, errors.ErrUnsupported }

// Drain does nothing on this system.
func (*Relay) Drain() {}

// Close does nothing on this system.
func (*Relay) Close() {}
