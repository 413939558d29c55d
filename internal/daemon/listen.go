package daemon

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/hub/httpapi"
)

// DefaultListen is where a hub listens unless told otherwise.
const DefaultListen = "127.0.0.1:7433"

// doors are the ways into a hub.
type doors struct {
	listeners []net.Listener
	cert      *certificate // nil without TLS
	url       string       // for people
	own       string       // for this machine's CLI and host
}

func listen(opts Options) (d doors, err error) {
	config := opts.Config.Hub
	address := cmp.Or(config.Listen, DefaultListen)
	addr, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return d, fmt.Errorf("%w (--listen takes an address such as %s)", err, DefaultListen)
	}
	if err := checkExposure(config, addr.IP); err != nil {
		return d, err
	}
	if config.TLSCert != "" {
		d.cert = &certificate{certFile: config.TLSCert, keyFile: config.TLSKey, log: opts.Log}
		if err := d.cert.load(); err != nil {
			return d, err
		}
	}
	main, err := net.ListenTCP("tcp", addr)
	if errors.Is(err, syscall.EADDRINUSE) {
		return d, fmt.Errorf("the port of %s is already in use: stop what listens there, or choose another with --listen", address)
	} else if err != nil {
		return d, fmt.Errorf("%w (--listen takes an address such as %s)", err, DefaultListen)
	}
	addr = main.Addr().(*net.TCPAddr)
	d.url = cmp.Or(strings.TrimRight(config.PublicURL, "/"), linkURL(*addr, d.cert, machineAddresses))
	if d.cert == nil {
		d.listeners, d.own = []net.Listener{main}, ownURL(addr)
		return d, nil
	}

	// The certificate is for a public name, which this machine may neither resolve nor trust.
	side, err := listenAside(opts.Home, addr.Port)
	if err != nil {
		return d, errors.Join(err, main.Close())
	}
	secured := tls.NewListener(main, d.cert.config())
	d.listeners, d.own = []net.Listener{secured, side}, ownURL(side.Addr())
	return d, nil
}

func (c *certificate) config() *tls.Config {
	return &tls.Config{
		NextProtos:     []string{"h2", "http/1.1"}, // a browser gives HTTP/1.1 six connections, and each stream takes one
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.renewed(), nil },
	}
}

// checkExposure refuses settings that would send tokens over a network in the clear, unless that is asked for.
func checkExposure(config home.HubConfig, ip net.IP) error {
	if (config.TLSCert == "") != (config.TLSKey == "") {
		return errors.New("--tls-cert and --tls-key go together")
	}
	if !ip.IsLoopback() && config.TLSCert == "" && !config.InsecureHTTP {
		return fmt.Errorf("%s is open to the network, where plain HTTP shows tokens to anyone on the way: "+
			"give --tls-cert and --tls-key, listen on loopback behind an HTTPS proxy, or accept that with --insecure-http", config.Listen)
	}
	if config.PublicURL == "" {
		return nil
	}
	if err := CheckURL(config.PublicURL); err != nil {
		return fmt.Errorf("the public URL: %w", err)
	}
	public, _ := url.Parse(config.PublicURL) // checked above
	if first, _, _ := strings.Cut(strings.TrimPrefix(public.Path, "/"), "/"); first == "api" || first == "assets" || slices.Contains(httpapi.Probes, "/"+first) {
		return fmt.Errorf("the public URL: the hub uses /%s itself; choose another path, such as /reins", first)
	}
	if public.Scheme == "http" && !home.Loopback(public.Hostname()) && !config.InsecureHTTP {
		return fmt.Errorf("the public URL %s is plain HTTP, which shows tokens to anyone on the way: use https, or accept that with --insecure-http", config.PublicURL)
	}
	return nil
}

// listenAside listens on loopback, if it can on the port of last time, to which a waiting CLI will come back.
func listenAside(dir home.Dir, taken int) (net.Listener, error) {
	login := dir.OwnLogin() // without one, any port will do
	if last, err := url.Parse(login.URL); err == nil && last.Port() != "" && last.Port() != strconv.Itoa(taken) {
		if ln, err := net.Listen("tcp", "127.0.0.1:"+last.Port()); err == nil {
			return ln, nil
		}
	}
	return net.Listen("tcp", "127.0.0.1:0")
}

// ownURL is how this machine reaches a plain listener of its own.
func ownURL(addr net.Addr) string {
	tcp := *addr.(*net.TCPAddr)
	if tcp.IP.IsUnspecified() {
		tcp.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + tcp.String()
}

// linkURL is the best guess at how others reach a listener.
func linkURL(addr net.TCPAddr, cert *certificate, addresses func() []net.IP) string {
	if addr.IP.IsUnspecified() {
		addr.IP = append(addresses(), net.IPv4(127, 0, 0, 1))[0]
	}
	if cert == nil {
		return "http://" + addr.String()
	}
	return "https://" + net.JoinHostPort(cert.nameFor(addr.IP.String()), strconv.Itoa(addr.Port))
}

// machineAddresses returns those that another device might reach, IPv4 first.
func machineAddresses() []net.IP {
	var v4, v6 []net.IP
	interfaces, _ := net.Interfaces() // without any, the link is for this machine
	for _, nic := range interfaces {
		bridge := slices.ContainsFunc([]string{"docker", "br-", "veth", "virbr"}, func(p string) bool { return strings.HasPrefix(nic.Name, p) })
		if bridge || nic.Flags&net.FlagRunning == 0 {
			continue
		}
		addrs, _ := nic.Addrs()
		for _, addr := range addrs {
			switch network, ok := addr.(*net.IPNet); {
			case !ok || !network.IP.IsGlobalUnicast():
			case network.IP.To4() != nil:
				v4 = append(v4, network.IP)
			default:
				v6 = append(v6, network.IP)
			}
		}
	}
	return append(v4, v6...)
}
