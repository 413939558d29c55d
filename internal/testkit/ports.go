package testkit

import (
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

// claims keeps the sockets of [ClaimAddr] from the garbage collector, which would close them.
var claims sync.Map

// ClaimAddr returns a loopback address that stays free while its server starts or restarts.
// The port is below those that the system hands to clients. Tests in this and
// other processes keep off it, as this one holds the same number in UDP until it ends.
func ClaimAddr() (string, error) {
	for range 100 {
		addr := "127.0.0.1:" + strconv.Itoa(20000+rand.IntN(12000))
		claim, err := net.ListenPacket("udp", addr)
		if err != nil {
			continue
		}
		claims.Store(addr, claim)
		if ln, err := net.Listen("tcp", addr); err == nil {
			return addr, ln.Close()
		}
	}
	return "", errors.New("found no free port")
}
