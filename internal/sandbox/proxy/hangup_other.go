//go:build !linux

package proxy

func (p *peer) awaitHangUp() bool { return p.peekForHangUp() }
