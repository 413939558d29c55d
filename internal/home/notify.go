package home

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/reins/reins/api"
)

// minKeyBytes is the least that Standard Webhooks allows.
const minKeyBytes = 24

// Notify is one [[notify]] table. Its URL may be a secret too, so no error repeats a value.
type Notify struct {
	Ntfy    string          `toml:"ntfy"`
	Token   string          `toml:"token"`
	Webhook string          `toml:"webhook"`
	Secret  string          `toml:"secret"`
	On      []api.AlertKind `toml:"on"` // nil: all
}

// SigningKey returns the bytes that a webhook's secret stands for, or nil if it is not well formed.
func (n Notify) SigningKey() []byte {
	encoded, ok := strings.CutPrefix(n.Secret, "whsec_")
	key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
	if !ok || err != nil || len(key) < minKeyBytes {
		return nil
	}
	return key
}

func checkNotify(tables []Notify) error {
	seen := map[string]int{}
	for i, n := range tables {
		address := cmp.Or(n.Ntfy, n.Webhook)
		if err := n.check(); err != nil {
			return place{"notify"}.item(i).errorf("[[notify]] number %d: %w", i+1, err)
		} else if first := seen[address]; first > 0 {
			return place{"notify"}.item(i).errorf("[[notify]] number %d has the URL of number %d: make them one", i+1, first)
		}
		seen[address] = i + 1
	}
	return nil
}

func (n Notify) check() error {
	for _, kind := range n.On {
		if kind != api.AlertAsk && kind != api.AlertFailed && kind != api.AlertFinished {
			return fmt.Errorf(`on takes "ask", "failed" and "finished", not %q`, kind)
		}
	}
	u, err := url.Parse(cmp.Or(n.Ntfy, n.Webhook))
	valid := err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
	switch {
	case (n.Ntfy == "") == (n.Webhook == ""):
		return errors.New("it needs either ntfy or webhook, with a URL")
	case n.Ntfy != "" && n.Secret != "", n.Webhook != "" && n.Token != "":
		return errors.New("token goes with ntfy, and secret with webhook")
	case n.Ntfy != "" && (!valid || strings.ContainsAny(n.Ntfy, "?#") || !regexp.MustCompile(`^[-\w]{1,64}$`).MatchString(path.Base(u.Path))):
		return errors.New("ntfy must be a topic's URL, such as https://ntfy.sh/my-topic")
	case strings.ContainsFunc(n.Token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return errors.New("token must be the access token alone, with no spaces")
	case !valid:
		return errors.New("webhook must be a URL that starts with https:// or http://")
	case n.Webhook != "" && n.SigningKey() == nil:
		return fmt.Errorf("secret must be whsec_ and then %d or more bytes in base64; `echo whsec_$(openssl rand -base64 32)` makes one", minKeyBytes)
	}
	return nil
}

// Loopback reports whether a URL's host name can only mean the machine that uses it.
func Loopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return err == nil && addr.IsLoopback() || strings.EqualFold(host, "localhost")
}
