package serve

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/machine"
	"github.com/reins/reins/internal/daemon"
	"github.com/reins/reins/internal/home"
)

// serverFlags are the flags that set up a hub, a host or both, whether it runs here or as a service.
type serverFlags struct {
	hub, host bool // which of the two will run

	values              home.Config
	code                string
	logFormat, logLevel string
	given               func(flag string) bool
}

func (s *serverFlags) addPairing(cmd *cobra.Command) {
	cmd.Flags().StringVar(&s.values.Host.Hub, "hub", "", "the hub's `URL`")
	cmd.Flags().StringVar(&s.code, "code", "", "a one-time `CODE` from reins pair")
}

func (s *serverFlags) add(cmd *cobra.Command) {
	f := cmd.Flags()
	s.given = f.Changed
	f.StringVar(&s.logFormat, "log-format", "", "log in this `FORMAT`: text or json (default text)")
	f.StringVar(&s.logLevel, "log-level", "", "log from this `LEVEL` up: debug, info, warn or error")
	if s.hub {
		f.StringVar(&s.values.Hub.Listen, "listen", "", "the `ADDR` to serve on (default "+daemon.DefaultListen+")")
		f.StringVar(&s.values.Hub.DB, "db", "", "a SQLite file's path or a postgres:// `URL` (default hub.db in the reins home)")
		f.StringVar(&s.values.Hub.PublicURL, "public-url", "", "the `URL` by which other machines reach the hub; may end in a base path")
		f.StringVar(&s.values.Hub.TLSCert, "tls-cert", "",
			"serve HTTPS with the certificate in this PEM `FILE`, read again when it is renewed")
		f.StringVar(&s.values.Hub.TLSKey, "tls-key", "", "the certificate's key, in a PEM `FILE`")
		f.BoolVar(&s.values.Hub.InsecureHTTP, "insecure-http", false, "allow plain HTTP beyond loopback, which shows tokens to the network")
	}
	if s.host {
		f.StringVar(&s.values.Host.Name, "name", "", "the host's `NAME` (default: the machine's)")
		f.StringArrayVar(&s.values.Host.Roots, "root", nil,
			"a `DIR` that sessions may run under; repeatable (default: this folder and your home)")
		f.StringArrayVar(&s.values.Host.Labels, "label", nil, "a `LABEL` by which reins run --host can pick this host; repeatable")
		s.values.Host.MaxSessions = f.Int("max-sessions", 0, "run `N` agents at a time at most (default any number)")
	}
}

// config lays the flags over the variables and the file.
func (s *serverFlags) config(dir home.Dir) (home.Config, error) {
	c, err := dir.LoadConfig()
	if err != nil {
		return c, err
	}
	if s.given("log-format") {
		err = c.Log.Format.UnmarshalText([]byte(s.logFormat))
	}
	if s.given("log-level") && err == nil {
		err = c.Log.Level.UnmarshalText([]byte(s.logLevel))
	}
	if err != nil {
		return c, cmdutil.UsageError{Err: err}
	}
	hub, host := s.values.Hub, s.values.Host
	c.Hub.Listen, c.Hub.PublicURL = cmp.Or(hub.Listen, c.Hub.Listen), cmp.Or(hub.PublicURL, c.Hub.PublicURL)
	c.Hub.DB = cmp.Or(hub.DB, c.Hub.DB)
	c.Hub.TLSCert, c.Hub.TLSKey = cmp.Or(hub.TLSCert, c.Hub.TLSCert), cmp.Or(hub.TLSKey, c.Hub.TLSKey)
	if s.given("insecure-http") {
		c.Hub.InsecureHTTP = hub.InsecureHTTP
	}
	c.Host.Name, c.Host.Hub = cmp.Or(host.Name, c.Host.Name), cmp.Or(host.Hub, c.Host.Hub)
	if s.given("label") {
		if c.Host.Labels, err = home.Labels(host.Labels); err != nil {
			return c, cmdutil.Usagef("--label: %w", err)
		}
	}
	if s.given("max-sessions") {
		c.Host.MaxSessions = host.MaxSessions
		if *host.MaxSessions < 0 {
			return c, cmdutil.Usagef("--max-sessions cannot be negative")
		}
	}
	if len(host.Roots) > 0 {
		c.Host.Roots = nil
	}
	for _, root := range host.Roots {
		abs, err := machine.ExistingFolder(root)
		if err != nil {
			return c, fmt.Errorf("--root: %w", err)
		}
		c.Host.Roots = append(c.Host.Roots, abs)
	}
	return c, nil
}

// args returns the flags that were given, with absolute paths, for the command line of a service.
func (s *serverFlags) args(c home.Config) (args []string) {
	for _, f := range []struct {
		name   string
		values []string
	}{
		{"listen", []string{c.Hub.Listen}},
		{"public-url", []string{c.Hub.PublicURL}},
		{"tls-cert", []string{absolute(c.Hub.TLSCert)}},
		{"tls-key", []string{absolute(c.Hub.TLSKey)}},
		{"insecure-http", []string{strconv.FormatBool(c.Hub.InsecureHTTP)}},
		{"log-format", []string{s.logFormat}},
		{"log-level", []string{s.logLevel}},
		{"hub", []string{c.Host.Hub}},
		{"name", []string{c.Host.Name}},
		{"root", c.Host.Roots},
		{"label", []string{strings.Join(c.Host.Labels, ",")}},
		{"max-sessions", []string{strconv.Itoa(*cmp.Or(c.Host.MaxSessions, new(0)))}},
	} {
		for _, value := range f.values {
			if s.given(f.name) {
				args = append(args, "--"+f.name+"="+value)
			}
		}
	}
	return args
}

// absolute leaves a URL as it is.
func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil && path != "" && !strings.Contains(path, "://") {
		return abs
	}
	return path
}
