package tunnel

import (
	"encoding/binary"
	"net"
)

// A yamux header is its version, type, flags (2), stream (4) and length (4). Only a frame of data has a body.
const (
	headerBytes = 12
	typeData    = 0
)

// wholeFrames joins the header and the body of a frame, which yamux writes apart. Each write is a message of the WebSocket,
// and between replicas a round trip. Only yamux's one sending goroutine writes.
type wholeFrames struct {
	net.Conn
	frame []byte // a header, while its body is due
}

func (c *wholeFrames) Write(p []byte) (int, error) {
	isHeader := len(c.frame) == 0 && len(p) == headerBytes
	c.frame = append(c.frame, p...)
	if isHeader && p[1] == typeData && binary.BigEndian.Uint32(p[8:]) > 0 {
		return len(p), nil
	}
	_, err := c.Conn.Write(c.frame)
	c.frame = c.frame[:0]
	if err != nil {
		return 0, err
	}
	return len(p), nil
}
