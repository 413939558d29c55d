package domain_test

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/reins/reins/internal/gate/domain"
	"github.com/reins/reins/internal/testkit"
)

// spellings has "" for those that are refused.
var spellings = map[string]string{
	"Registry.NPMjs.org.:443": "registry.npmjs.org:443", "_dns.a-b.example:053": "_dns.a-b.example:53", "1.example:1": "1.example:1",
	"BÜCHER.example:80": "xn--bcher-kva.example:80", "ｅｘａｍｐｌｅ。com。:80": "example.com:80", "exam\u00adple.com:80": "example.com:80",
	"[::ffff:10.0.0.1]:80": "10.0.0.1:80", "[::FFFF:7f00:1]:80": "127.0.0.1:80", "[0:0::01]:80": "[::1]:80",
	"0.0.0.0:80": "127.0.0.1:80", "[::]:80": "[::1]:80", "[::ffff:0.0.0.0]:80": "127.0.0.1:80",

	"2130706433:80": "", "0x7f000001:80": "", "0X7F.1:80": "", "0177.0.0.1:80": "", "127.1:80": "", "0:80": "", "127.0.0.1.:80": "",
	"１２７.０.０.１:80": "", "[fe80::1%eth0]:80": "", "[example.com]:80": "", "::1:80": "",
	"": "", ":80": "", ".:80": "", "example.com": "", "example.com:0": "", "example.com:65536": "", "example.com:+80": "", "example.com:http": "",
	"a..b:80": "", "a.b..:80": "", "*.b:80": "", "a@b:80": "", "a/b:80": "", "a b:80": "", "a\x00.b:80": "", "a\r\nb:80": "", "a%2eb:80": "",
	"a\u202eb.example:80": "", "a\xff.example:80": "", "a／b.example:80": "",
	strings.Repeat("a", 64) + ".example:80": "", strings.Repeat("a.", 127) + "a:80": "",
}

func TestATargetHasOneSpelling(t *testing.T) {
	for text, want := range spellings {
		got, err := domain.ParseTarget(text)
		if (err != nil) != (want == "") || err == nil && got.String() != want {
			t.Errorf("%q: got %v, %v; want %q", text, got, err, want)
		}
	}
}

// What is taken can go into a header, onto a card and into a grant as it is, and means the same there.
func FuzzParseTarget(f *testing.F) {
	for text := range spellings {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = domain.ParsePattern(text) // which must not panic
		target, err := domain.ParseTarget(text)
		if err != nil {
			return
		}
		spelled := target.String()
		if again, err := domain.ParseTarget(spelled); err != nil || again != target {
			t.Errorf("%q is %q, which is then %v, %v", text, spelled, again, err)
		}
		if strings.Trim(spelled, "abcdefghijklmnopqrstuvwxyz0123456789-_.:[]") != "" {
			t.Errorf("%q is %q", text, spelled)
		}
		if p, err := domain.ParsePattern(spelled); err != nil || !p.Covers(target) || !p.Exact() {
			t.Errorf("as a pattern, %q is %+v, %v", spelled, p, err)
		}
	})
}

func TestPatterns(t *testing.T) {
	for pattern, targets := range map[string][2]string{ // those that it covers, and others
		"NPMjs.org.":          {"npmjs.org:1 npmjs.org:443", "a.npmjs.org:1 anpmjs.org:1 npmjs.org.a:1"},
		"*.npmjs.org:443":     {"a.npmjs.org:443 a.b.npmjs.org:443", "npmjs.org:443 anpmjs.org:443 a.npmjs.org:80"},
		"*.bücher.example":    {"a.xn--bcher-kva.example:1", "a.bucher.example:1"},
		"*":                   {"a:1", "203.0.113.1:1 [::1]:1"},
		"*:443":               {"a:443", "a:80"},
		"localhost:80":        {"localhost:80 127.0.0.1:80 [::1]:80", "127.0.0.2:80 127.0.0.1:81"},
		"10.1.2.3/8:22":       {"10.9.9.9:22 [::ffff:10.0.0.1]:22", "10.9.9.9:23 11.0.0.1:22 a:22"},
		"::ffff:10.0.0.0/104": {"10.9.9.9:22", "11.0.0.1:22"},
		"::1":                 {"[::1]:1 [::1]:2", "127.0.0.1:1"},
		"[::1]:2":             {"[::1]:2", "[::1]:1"},
		"fd00::/8":            {"[fd12::1]:1", "[fe80::1]:1"},
		"[fd00::/8]:2":        {"[fd12::1]:2", "[fd12::1]:1"},
	} {
		p := testkit.Must(domain.ParsePattern(pattern))
		for i, list := range targets {
			for target := range strings.FieldsSeq(list) {
				if got := p.Covers(testkit.Must(domain.ParseTarget(target))); got != (i == 0) {
					t.Errorf("%s covers %s: got %v", pattern, target, got)
				}
			}
		}
	}
}

func TestPrivate(t *testing.T) {
	for want, list := range map[bool]string{
		true: "127.9.9.9 ::1 10.0.0.1 172.31.0.1 192.168.1.1 169.254.1.1 100.100.1.1 0.1.2.3 224.0.0.1 255.255.255.255 " +
			"fe80::1 fd00::1 ::7f00:1 64:ff9b::a00:1 2002:c0a8:101::1",
		false: "203.0.113.1 172.32.0.1 100.128.0.1 2001:db8::1 64:ff9b::cb00:7101",
	} {
		for addr := range strings.FieldsSeq(list) {
			if got := domain.Private(netip.MustParseAddr(addr)); got != want {
				t.Errorf("%s: got %v", addr, got)
			}
		}
	}
}
