package daemon

import (
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/hub/preview"
	"github.com/reins/reins/internal/testkit"
)

// openPreviews finds the usual address taken.
func openPreviews(t *testing.T, config home.HubConfig) ([]net.Listener, preview.Address, error) {
	other := testkit.Must(net.Listen("tcp", "127.0.0.1:0"))
	defer other.Close()
	listeners, address, err := listenForPreviews(config, other.Addr().String(), doors{url: "https://hub.example.com"}, slog.New(slog.DiscardHandler))
	for _, ln := range listeners {
		t.Cleanup(func() { _ = ln.Close() })
	}
	return listeners, address, err
}

func TestListenForPreviews_RefusesWhatWouldExposeThem(t *testing.T) {
	for want, config := range map[string]home.HubConfig{
		"hub.preview_url must say":      {PreviewListen: "0.0.0.0:0"},
		"hub.preview_url is plain HTTP": {PreviewListen: "127.0.0.1:0", PreviewURL: "http://previews.example.com"},
		"is open to the network, where": {PreviewListen: "0.0.0.0:0", PreviewURL: "https://previews.example.com"},
		"the hub's own address":         {PreviewListen: "127.0.0.1:0", PreviewURL: "https://hub.example.com"},
		"takes an address such as":      {PreviewListen: "17433"},
		"<nil>":                         {PreviewListen: "127.0.0.1:0", PreviewURL: "https://hub.example.com:8443"},
	} {
		_, _, err := openPreviews(t, config)
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%+v gave %v, want %s", config, err, want)
		}
	}
}

func TestListenForPreviews_NeverSharesLocalhostsPort(t *testing.T) {
	other, err := net.Listen("tcp", "[::1]:0")
	if err != nil {
		t.Skip("there is no IPv6:", err)
	}
	defer other.Close()
	_, _, err = openPreviews(t, home.HubConfig{PreviewListen: fmt.Sprint("127.0.0.1:", other.Addr().(*net.TCPAddr).Port)})
	testkit.Same(t, "a port that another has on ::1 is refused", strings.Contains(fmt.Sprint(err), "in use"), true)

	listeners, _, err := openPreviews(t, home.HubConfig{PreviewListen: "127.0.0.1:0"})
	testkit.Check(t, err)
	testkit.Same(t, "the last listener", listeners[len(listeners)-1].Addr().String(), fmt.Sprint("[::1]:", listeners[0].Addr().(*net.TCPAddr).Port))
}

func TestListenForPreviews_ATakenPortStopsNoHub(t *testing.T) {
	listeners, address, err := openPreviews(t, home.HubConfig{})
	testkit.Check(t, err)
	testkit.Same(t, "it has another port", address == preview.LocalAddress(listeners[0].Addr().(*net.TCPAddr).Port), true)

	// That address leads to whoever has the port, who must get no link.
	listeners, address, err = openPreviews(t, home.HubConfig{PreviewURL: "https://hub.example.com:8443"})
	testkit.Check(t, err)
	refusal := fmt.Sprint(address.CheckReach(httptest.NewRequest(http.MethodPost, "/", nil)))
	testkit.Same(t, "its listeners, and that it says why", []any{len(listeners), strings.Contains(refusal, "could not listen")}, []any{0, true})
}
