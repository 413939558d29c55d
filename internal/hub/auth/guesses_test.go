package auth

import (
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestGuesses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var g Guesses
		address := func(n int) netip.Prefix {
			return netip.PrefixFrom(netip.AddrFrom4([4]byte{10, 0, byte(n >> 8), byte(n)}), 32)
		}
		tried := func(n int, wrong bool, from func(int) netip.Prefix) (count int) {
			for i := range n {
				g.Try(from(i), func() bool { count++; return wrong })
			}
			return count
		}
		one := func(int) netip.Prefix { return address(0) }
		expect := func(what string, got, want int) {
			t.Helper()
			if got != want {
				t.Errorf("%s: %d were tried, want %d", what, got, want)
			}
		}
		expect("right codes", tried(50, false, one), 50)
		expect("wrong codes", tried(50, true, one), 10)
		expect("right codes past the limit", tried(1, false, one), 0)
		time.Sleep(g.Try(address(0), nil))
		expect("after the wait", tried(50, true, one), 1)
		time.Sleep(time.Hour)
		expect("from ever new addresses", tried(maxGuessers+100, true, address), maxGuessers+10)
	})
}

func TestGuesser(t *testing.T) {
	for _, c := range [][3]string{
		{"192.0.2.1:5", "198.51.100.1", "192.0.2.1/32"},
		{"127.0.0.1:5", "198.51.100.1, 192.0.2.7", "192.0.2.7/32"},
		{"127.0.0.1:5", "junk", "127.0.0.1/32"},
		{"[::ffff:192.0.2.1]:5", "", "192.0.2.1/32"},
		{"[2001:db8::1:2]:5", "", "2001:db8::/64"},
	} {
		r := httptest.NewRequest(http.MethodPost, "/", nil)
		r.RemoteAddr = c[0]
		r.Header.Set("X-Forwarded-For", c[1])
		if got := Guesser(r).String(); got != c[2] {
			t.Errorf("%q: got %s", c, got)
		}
	}
}
