package daemon

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"syscall"

	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/hub/preview"
)

// DefaultPreviewListen is where a hub serves previews unless told otherwise. It is far from the hub's own port,
// whose neighbours people give to a second hub.
const DefaultPreviewListen = "127.0.0.1:17433"

// listenForPreviews opens their listeners, beside a hub's doors. Only an address that the owner has chosen can keep the hub
// from starting, and never the usual one.
func listenForPreviews(config home.HubConfig, usual string, d doors, log *slog.Logger) ([]net.Listener, preview.Address, error) {
	var address preview.Address
	addr, err := net.ResolveTCPAddr("tcp", cmp.Or(config.PreviewListen, usual))
	if err != nil {
		return nil, address, fmt.Errorf("%w (hub.preview_listen takes an address such as %s)", err, DefaultPreviewListen)
	}
	if config.PreviewURL != "" {
		if address, err = preview.ParseAddress(config.PreviewURL, d.url); err != nil {
			return nil, address, fmt.Errorf("hub.preview_url: %w", err)
		}
	}
	secured := d.cert != nil && address.Secure()
	if err := checkPreviewExposure(config, address, addr.IP.IsLoopback(), secured); err != nil {
		return nil, address, err
	}

	listeners, err := listenAsLocalhost(addr)
	if err != nil && config.PreviewListen == "" && config.PreviewURL == "" { // another hub has it, and nothing depends on the number
		listeners, err = listenAsLocalhost(&net.TCPAddr{IP: addr.IP})
	}
	switch {
	case err != nil && config.PreviewListen == "":
		log.Warn("the hub serves no previews; free their port or set hub.preview_listen, and restart it", "error", err)
		return nil, preview.Address{}, nil
	case err != nil:
		return nil, address, fmt.Errorf("%w (choose another address for previews with hub.preview_listen)", err)
	case config.PreviewURL == "":
		address = preview.LocalAddress(listeners[0].Addr().(*net.TCPAddr).Port)
	case secured:
		for i, ln := range listeners {
			listeners[i] = tls.NewListener(ln, d.cert.config())
		}
	}
	return listeners, address, nil
}

// listenAsLocalhost takes ::1 along with 127.0.0.1. Browsers try that first for localhost, so whoever had it would be sent the links.
func listenAsLocalhost(addr *net.TCPAddr) ([]net.Listener, error) {
	first, err := net.ListenTCP("tcp", addr)
	if err != nil {
		return nil, err
	} else if !addr.IP.Equal(net.IPv4(127, 0, 0, 1)) {
		return []net.Listener{first}, nil
	}
	second, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv6loopback, Port: first.Addr().(*net.TCPAddr).Port})
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, errors.Join(err, first.Close())
	case err != nil: // the machine has no IPv6
		return []net.Listener{first}, nil
	}
	return []net.Listener{first, second}, nil
}

// checkPreviewExposure refuses settings that nobody could use, or that would send a preview's cookie over a network in the clear.
func checkPreviewExposure(config home.HubConfig, address preview.Address, onLoopback, secured bool) error {
	switch {
	case config.PreviewURL == "" && !onLoopback:
		return errors.New("hub.preview_listen is open to the network, so hub.preview_url must say by which address browsers reach it")
	case config.PreviewURL == "" || config.InsecureHTTP:
	case !address.Secure() && !address.Local():
		return errors.New("hub.preview_url is plain HTTP, which shows previews to anyone on the way: use https, or accept that with --insecure-http")
	case !onLoopback && !secured:
		return errors.New("hub.preview_listen is open to the network, where plain HTTP shows previews to anyone on the way: " +
			"give --tls-cert and --tls-key, listen on loopback behind an HTTPS proxy, or accept that with --insecure-http")
	}
	return nil
}
