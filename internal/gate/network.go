package gate

import (
	"errors"
	"fmt"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/gate/domain"
)

// network is both the tool and the kind of a connection from a sandbox.
const network = string(api.ToolNetwork)

// Connection returns the call for a connection to "name:port" or "address:port". via is the name that resolved to the address, if any.
func Connection(target, via string) Call {
	return Call{Tool: network, Kind: network, Domain: target, Via: via}
}

func isNetwork(tool string) bool { return strings.EqualFold(tool, network) }

// checkNetworkRule is [CheckRule] for a rule that has the tool network, or a domain.
func checkNetworkRule(r api.Rule) (key string, err error) {
	switch {
	case !isNetwork(r.Tool):
		return "domain", errors.New(`a domain goes with tool = "network"`)
	case r.Domain == "": // with another key it never acts, and the first release took such a rule
		return "", nil
	case r.Command != "":
		return "command", errors.New("the tool network takes a domain, not a command")
	case r.Path != "":
		return "path", errors.New("the tool network takes a domain, not a path")
	case r.Lift != "":
		return "lift", errors.New("a rule for the tool network has nothing to lift")
	}
	if _, err := domain.ParsePattern(r.Domain); err != nil {
		return "domain", fmt.Errorf("domain is not valid: %w", err)
	}
	return "", nil
}

// addNetwork takes a rule if it is about connections, and reports whether it is about nothing else.
func (s *ruleSet) addNetwork(r *rule) bool {
	var err error
	if r.Domain != "" {
		r.domain, err = domain.ParsePattern(r.Domain)
	}
	// A grant always names its domain. One without has been through an older reins, which dropped that member.
	lost := r.granted && r.Domain == ""
	if err == nil && !lost && r.Command+r.Path+r.Lift == "" && r.tool.matchesFolded(network) {
		s.network = append(s.network, r)
	}
	return isNetwork(r.Tool) || r.Domain != ""
}

// connection is a call of the tool network, once it has been read.
type connection struct {
	to  domain.Target
	via domain.Target // with no name if there is none
	own bool
}

func connectionOf(c Call) (conn connection, err error) {
	conn.own = c.OwnAddress
	if conn.to, err = domain.ParseTarget(c.Domain); err != nil {
		return conn, err
	}
	if conn.to.Localhost() {
		conn.to, conn.via = domain.Target{Addr: domain.Localhost()[0], Port: conn.to.Port}, conn.to
	} else if c.Via != "" {
		conn.via, err = domain.ParseTarget(fmt.Sprintf("%s:%d", c.Via, conn.to.Port))
	}
	return conn, err
}

func (c connection) String() string {
	if c.via.Name != "" {
		return fmt.Sprintf("%s (%s)", c.to, c.via.Name)
	}
	return c.to.String()
}

// unruled is the verdict on a connection that no rule matches.
func (c connection) unruled() Verdict {
	switch addr := c.to.Addr; {
	case c.own || addr.IsLoopback():
		return Verdict{Ask, api.RulePrivateAddress, fmt.Sprintf("This connects to %s, a service on the host itself, outside the sandbox.", c)}
	case addr.IsValid() && domain.Private(addr):
		return Verdict{Ask, api.RulePrivateAddress, fmt.Sprintf("This connects to %s, an address on the host's private network.", c)}
	}
	return Verdict{Ask, api.RuleNetwork, fmt.Sprintf("This connects from the sandbox to %s, which no rule allows yet.", c)}
}

func (j *judgement) judgeConnection() Verdict {
	conn, err := connectionOf(j.call)
	if err != nil {
		return Verdict{Deny, api.RuleNetwork, fmt.Sprintf("Nothing can connect to %s: %v.", shown(j.call.Domain), err)}
	}
	switch r := j.ruleOn(conn); {
	case r == nil:
		return conn.unruled()
	case r.Action == Allow:
		return Verdict{Allow, r.Name, fmt.Sprintf("Allowed by %s.", r.Name)}
	case r.Action == Ask:
		return Verdict{Ask, r.Name, fmt.Sprintf("The rule %q asks about connections to %s.", r.Name, conn)}
	default:
		return Verdict{Deny, r.Name, fmt.Sprintf("The rule %q denies connections to %s.", r.Name, conn)}
	}
}

// ruleOn returns the first of the strictest rules that match a connection, or nil.
// The name that led to an address can hold it back but never allows it, since whoever owns a name chooses where it leads.
func (j *judgement) ruleOn(c connection) (found *rule) {
	for _, r := range j.network {
		matches := r.domain.Covers(c.to)
		if r.Action != Allow {
			matches = r.domain.Catches(c.to) || c.via.Name != "" && r.domain.Catches(c.via)
		}
		if matches && (found == nil || strictness[r.Action] > strictness[found.Action]) && j.applies(r) {
			found = r
		}
	}
	return found
}

// offerConnection offers a name on any port, but an address on one: a machine's other ports are other services.
func (j *judgement) offerConnection() *api.Offer {
	conn, err := connectionOf(j.call)
	if err != nil || j.Unread != "" || j.ruleOn(conn) != nil {
		return nil
	}
	covered := api.Match{Tool: network, Domain: conn.to.Name}
	if conn.to.Addr.IsValid() {
		covered.Domain = conn.to.String()
	}
	return &api.Offer{Repo: j.repo, Covers: []api.Match{covered}}
}

// NetworkRules returns the rules and grants that bear on the connections of the session that a call is placed in.
// They name no host, agent or repository, so a gate that has only these and knows no machine gives the same verdicts.
func (g Gate) NetworkRules(placed Call) (rules []api.Rule) {
	if g.Unread != "" {
		return []api.Rule{{Name: RuleUnread, Action: Deny, Match: api.Match{Tool: network}}}
	}
	j := g.examine(placed)
	for _, r := range j.network {
		if j.applies(r) {
			rules = append(rules, api.Rule{Name: r.Name, Action: r.Action, Match: api.Match{Tool: network, Domain: r.Domain}, Until: r.Until})
		}
	}
	return rules
}
