package gate_test

import (
	"strings"
	"testing"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/gate/policy"
	"github.com/reins/reins/internal/testkit"
)

const networkPolicy = `rule = [
	{name = "npm", action = "allow", tool = "network", domain = "*.npmjs.org"},
	{name = "evil", action = "deny", tool = "network", domain = "evil.npmjs.org"},
	{name = "network", action = "ask", tool = "network", domain = "*.npmjs.org:22"},
	{name = "db", action = "allow", tool = "network", domain = "10.0.0.0/8:5432"},
	{name = "dev", action = "allow", tool = "network", domain = "localhost:3000"},
	{name = "codex", action = "allow", tool = "network", domain = "a.example", agent = "codex"},
	{name = "there", action = "allow", tool = "network", domain = "a.example", host = "other"},
	{name = "theirs", action = "allow", tool = "network", domain = "a.example", repo = "other"},
	{name = "past", action = "allow", tool = "network", domain = "a.example", until = 2001-01-01},
	{name = "ours", action = "allow", tool = "network", domain = "b.example", repo = "repo", agent = "claude", host = "h", until = 2200-01-01},
	{name = "files", action = "deny", tool = "*", path = ".env"},
]`

// connection reads "target" or "target via".
func connection(line string) gate.Call {
	target, via, _ := strings.Cut(line, " ")
	c := gate.Connection(target, via)
	c.Cwd, c.Agent, c.Session, c.Sandboxed = "/home/u/repo", "claude", "s1", true
	return c
}

func networkGate(t *testing.T, source string, grants ...api.Grant) gate.Gate {
	g := paper
	g.Host = []string{"h"}
	return g.With(parseRules(t, source), grants)
}

func TestConnections(t *testing.T) {
	grant := func(id, session, domain string) api.Grant {
		return api.Grant{ID: id, Host: "h", Session: session, Covers: []api.Match{{Tool: "network", Domain: domain}}}
	}
	g := networkGate(t, networkPolicy, grant("1", "s1", "c.example"), grant("2", "s2", "a.example"), grant("lost its domain", "s1", ""))
	alone := gate.Gate{}.With(g.NetworkRules(connection("")), nil)
	for line, want := range map[string]string{
		"Registry.npmjs.org.:443": "allow npm", "EVIL.npmjs.org.:443": "deny evil", "npmjs.org:443": "ask network",
		"a.example:443": "ask network", "b.example:443": "allow ours", "c.example:80": "allow grant 1",
		"203.0.113.1:443": "ask network", "10.0.0.1:443": "ask private-address", "[::ffff:127.0.0.1]:443": "ask private-address",
		"10.0.0.1:5432": "allow db", "10.0.0.1:443 a.npmjs.org": "ask private-address", "10.0.0.1:5432 evil.npmjs.org": "deny evil",
		"[::1]:3000 localhost": "allow dev", "app.localhost:3000": "allow dev", "localhost:3001": "ask private-address",
		"0x7f.1:3000": "deny network", "a.npmjs.org": "deny network",
	} {
		v := g.Judge(connection(line))
		if outcome(v) != want {
			t.Errorf("%s: got %+v, want %s", line, v, want)
		}
		target, via, _ := strings.Cut(line, " ")
		testkit.Same(t, line+", by the session's rules alone", alone.Judge(gate.Connection(target, via)), v)
	}

	own := connection("203.0.113.1:443")
	own.OwnAddress = true
	testkit.Same(t, "the host's own public address", outcome(g.Judge(own)), "ask private-address")

	alone.Now = func() time.Time { return time.Date(2201, 1, 1, 0, 0, 0, 0, time.UTC) }
	testkit.Same(t, "after its until", outcome(alone.Judge(gate.Connection("b.example:443", ""))), "ask network")

	g.Unread = "no permission"
	alone = gate.Gate{}.With(g.NetworkRules(connection("")), nil)
	testkit.Same(t, "while the policy is unread", outcome(alone.Judge(gate.Connection("a.npmjs.org:443", ""))), "deny policy-unread")
}

func TestAWildcardAllowsNoAddressButDeniesAll(t *testing.T) {
	for _, match := range []string{`tool = "*"`, `tool = "network"`, `tool = "network", domain = "*"`} {
		allows := networkGate(t, `rule = [{name = "all", action = "allow", `+match+`}]`)
		denies := networkGate(t, `rule = [{name = "all", action = "deny", `+match+`}]`)
		for line, want := range map[string]string{
			"a.example:1": "allow all", "203.0.113.1:1": "ask network", "10.0.0.1:1 a.example": "ask private-address", "localhost:1": "ask private-address",
		} {
			testkit.Same(t, match+" allowing "+line, outcome(allows.Judge(connection(line))), want)
			testkit.Same(t, match+" denying "+line, outcome(denies.Judge(connection(line))), "deny all")
		}
	}
}

func TestAConnectionsOffer(t *testing.T) {
	g := networkGate(t, networkPolicy)
	for line, want := range map[string]string{
		"A.example.:443": "a.example", "10.0.0.1:80 a.example": "10.0.0.1:80", "[::1]:80": "[::1]:80",
		"a.npmjs.org:22": "", "evil.npmjs.org:443": "", "a.npmjs.org:443": "", "*.example:443": "",
	} {
		offer := g.Offer(connection(line))
		if want == "" {
			testkit.Same(t, line, offer, nil)
			continue
		}
		testkit.Same(t, line, offer, &api.Offer{Repo: "/home/u/repo", Covers: []api.Match{{Tool: "network", Domain: want}}})
		granted := networkGate(t, networkPolicy, api.Grant{Host: "h", Repo: offer.Repo, Covers: gate.InEachWorkspace(offer)})
		testkit.Same(t, line+" once it is granted", granted.Judge(connection(line)).Action, gate.Allow)
	}
}

func TestNetworkRulesLeaveOtherCallsAlone(t *testing.T) {
	g := networkGate(t, `rule = [{action = "deny", tool = "network"}, {action = "ask", tool = "network", domain = "a.example"}]`)
	testkit.Same(t, "restrictions", len(g.Restrictions(connection(""))), 0)
	for _, call := range []gate.Call{callOf("curl https://a.example"), callOf("WebFetch: https://a.example"), {Tool: "network", Kind: "other"}} {
		testkit.Same(t, call.Tool, g.Judge(call).Action, gate.Agent)
	}
}

func TestABadDomainIsRefusedWithItsLine(t *testing.T) {
	for keys, want := range map[string]string{
		"tool = 'network'\ndomain = 'https://a.example'":             "is a URL",
		"tool = 'network'\ndomain = 'a.example/b'":                   "cannot have a path",
		"tool = 'network'\ndomain = 'a.example:80/b'":                "cannot have a path",
		"tool = 'network'\ndomain = 'a.*.example'":                   "first part",
		"tool = 'network'\ndomain = '10.0.*'":                        "give a range",
		"tool = 'network'\ndomain = '.a.example'":                    "starts with a dot",
		"tool = 'network'\ndomain = 'a.example, b.org'":              "one name",
		"tool = 'network'\ndomain = 'a.example:'":                    "a port is",
		"tool = 'network'\ndomain = '010.0.0.1'":                     "four numbers",
		"tool = 'network'\ndomain = ' '":                             "empty",
		"tool = 'network'\ncommand = 'curl *'\ndomain = 'a.example'": "not a command",
		"tool = 'network'\npath = 'a.example'\ndomain = 'a.example'": "not a path",
		"tool = 'fetch'\ndomain = 'a.example'":                       "goes with",
		"tool = '*'\ndomain = 'a.example'":                           "goes with",
	} {
		_, err := policy.Parse("[[rule]]\naction = 'allow'\n"+keys, policy.OfHub)
		if err == nil || !strings.HasPrefix(err.Error(), "line 4: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", keys, err, want)
		}
	}
}

// The first release stored such a rule with a warning, so it must not keep a host from starting.
func TestNetwork_ARuleWithACommandLoadsAndAllowsNothing(t *testing.T) {
	file, err := policy.Parse("[[rule]]\naction = 'allow'\ntool = 'network'\ncommand = 'curl *'\n", policy.OfHub)
	if err != nil {
		t.Fatal(err)
	}
	if typo := file.Review(time.Now()); typo == nil || !strings.Contains(typo.Error(), "takes a domain") {
		t.Errorf("a new policy with it is refused with %v", typo)
	}
	if v := (gate.Gate{}).With(file.Rules, nil).Judge(gate.Connection("a.example:443", "")); v.Action != gate.Ask {
		t.Errorf("the verdict is %+v", v)
	}
}
