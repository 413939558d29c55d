package daemon

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"

	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/hub/preview"
)

// DefaultPreviewListen is where a hub serves previews unless told otherwise. It is far from the hub's own port,
// whose neighbours people give to a second hub.
const DefaultPreviewListen = "127.0.0.1:17433"

// listenForPreviews opens their listener, beside a hub's doors.
func listenForPreviews(config home.HubConfig, d doors) (ln net.Listener, address preview.Address, err error) {
	addr, err := net.ResolveTCPAddr("tcp", cmp.Or(config.PreviewListen, DefaultPreviewListen))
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

	ln, err = net.Listen("tcp", addr.String())
	if err != nil && config.PreviewListen == "" && config.PreviewURL == "" { // another hub has it, and nothing depends on the number
		ln, err = net.Listen("tcp", "127.0.0.1:0")
	}
	switch {
	case err != nil:
		return nil, address, fmt.Errorf("%w (choose another address for previews with hub.preview_listen)", err)
	case config.PreviewURL == "":
		address = preview.LocalAddress(ln.Addr().(*net.TCPAddr).Port)
	case secured:
		ln = tls.NewListener(ln, d.cert.config())
	}
	return ln, address, nil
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
