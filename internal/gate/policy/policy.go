// Package policy reads policy files.
//
// A file is taken whole or refused with the line at fault. A key that this
// version does not know is a fault, so that no restriction is dropped in silence.
package policy

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/base/tomlcheck"
	"github.com/reins/reins/internal/gate"
)

// HostFile is the name of a host's own policy, in its home.
const HostFile = "policy.toml"

const version = 1

// File is a policy that has been read.
type File struct {
	Rules  []api.Rule
	Budget api.Budget
}

// Owner says whose file it is.
type Owner bool

// Only a host's own file may lift a built-in rule.
const (
	OfHub  Owner = false
	OfHost Owner = true
)

type document struct {
	Version int `toml:"version"`
	Rule    []struct {
		Name    string  `toml:"name"`
		Action  string  `toml:"action"`
		Tool    string  `toml:"tool"`
		Command *string `toml:"command"`
		Path    *string `toml:"path"`
		Domain  *string `toml:"domain"`
		Host    *string `toml:"host"`
		Agent   *string `toml:"agent"`
		Repo    *string `toml:"repo"`
		Until   any     `toml:"until"`
		Lift    *string `toml:"lift"`
	} `toml:"rule"`
	Budget struct {
		SessionUSD    *float64 `toml:"session_usd"`
		SessionTokens *int64   `toml:"session_tokens"`
		DayUSD        *float64 `toml:"day_usd"`
		DayTokens     *int64   `toml:"day_tokens"`
	} `toml:"budget"`
}

// Text returns the text of a file, without the byte-order mark that an editor may have put first.
func Text(data []byte) string {
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // replaces what it cannot read
	return string(decoded)
}

// Parse reads a policy. An empty one has no rules.
func Parse(source string, owner Owner) (File, error) {
	if len(source) > api.MaxPolicyBytes {
		return File{}, fmt.Errorf("a policy may have %d MiB at most", api.MaxPolicyBytes>>20)
	}
	data := []byte(Text([]byte(source)))
	if err := tomlcheck.UnknownKeys[document](data); err != nil {
		return File{}, err
	}
	var doc document
	// The version is read first: a newer file's keys are not typos.
	var head struct {
		Version int `toml:"version"`
	}
	if err := toml.Unmarshal(data, &head); err != nil {
		return File{}, explain(err)
	}
	at := locate(data)
	if head.Version > version {
		return File{}, fmt.Errorf("line %d: version %d is from a newer reins; this one reads version %d", at.line("", 0, "version"), head.Version, version)
	}
	if err := toml.NewDecoder(strings.NewReader(string(data))).DisallowUnknownFields().Decode(&doc); err != nil {
		return File{}, explain(err)
	}
	if len(doc.Rule) > api.MaxRules {
		return File{}, fmt.Errorf("line %d: a policy may have %d rules at most", at.line("rule", api.MaxRules, ""), api.MaxRules)
	}

	file := File{Rules: make([]api.Rule, len(doc.Rule))}
	for i := range doc.Rule {
		rule, key, err := doc.rule(i, owner)
		if err != nil {
			return File{}, fmt.Errorf("line %d: %w", at.line("rule", i, key), err)
		}
		rule.Line = at.line("rule", i, "")
		rule.Name = cmp.Or(rule.Name, fmt.Sprintf("line %d", rule.Line))
		file.Rules[i] = rule
	}
	b := doc.Budget
	return file, cmp.Or(
		amount(&file.Budget.SessionUSD, b.SessionUSD, at, "session_usd"), amount(&file.Budget.SessionTokens, b.SessionTokens, at, "session_tokens"),
		amount(&file.Budget.DayUSD, b.DayUSD, at, "day_usd"), amount(&file.Budget.DayTokens, b.DayTokens, at, "day_tokens"))
}

// amount refuses zero, which could mean either nothing or no limit.
func amount[T int64 | float64](to, given *T, at lines, key string) error {
	if given == nil {
		return nil
	}
	*to = *given
	if *given <= 0 || math.IsNaN(float64(*given)) || math.IsInf(float64(*given), 0) {
		return fmt.Errorf("line %d: %s must be above zero; leave it out for no limit", at.line("budget", 0, key), key)
	}
	return nil
}

// rule returns the rule at i, or the key at fault and why.
func (d *document) rule(i int, owner Owner) (_ api.Rule, key string, err error) {
	given := d.Rule[i]
	r := api.Rule{Name: text.Line(given.Name, 100), Action: api.Action(given.Action), Match: api.Match{Tool: strings.TrimSpace(given.Tool)}}
	for _, optional := range []struct {
		key      string
		from, to *string
	}{
		{"command", given.Command, &r.Command},
		{"path", given.Path, &r.Path},
		{"domain", given.Domain, &r.Domain},
		{"host", given.Host, &r.Host},
		{"agent", given.Agent, &r.Agent},
		{"repo", given.Repo, &r.Repo},
		{"lift", given.Lift, &r.Lift},
	} {
		// Read as absent, an empty value would widen the rule to everything.
		if optional.from != nil {
			if *optional.to = strings.TrimSpace(*optional.from); *optional.to == "" {
				return r, optional.key, fmt.Errorf("%s is empty; give it a value or leave it out", optional.key)
			}
		}
	}
	switch {
	case !slices.Contains([]api.Action{api.ActionAllow, api.ActionAsk, api.ActionDeny}, r.Action):
		return r, "action", fmt.Errorf("action must be allow, ask or deny, not %q", text.Line(given.Action, 40))
	case r.Lift != "" && owner == OfHub:
		return r, "lift", errors.New("only a host's own " + HostFile + " can lift a built-in rule")
	}
	if given.Until != nil {
		if r.Until, err = moment(given.Until); err != nil {
			return r, "until", err
		}
	}
	key, err = gate.CheckRule(r)
	return r, key, err
}

// moment reads a time. One without a zone is local, and a date lasts to its end.
func moment(v any) (*time.Time, error) {
	if s, quoted := v.(string); quoted {
		var bare map[string]any
		if toml.Unmarshal([]byte("t="+s), &bare) == nil {
			v = bare["t"]
		}
	}
	switch v := v.(type) {
	case time.Time:
		return new(v.UTC()), nil
	case toml.LocalDateTime:
		return new(v.AsTime(time.Local).UTC()), nil
	case toml.LocalDate:
		return new(v.AsTime(time.Local).AddDate(0, 0, 1).UTC()), nil
	}
	return nil, errors.New("until must be a date such as 2030-01-31, or a time such as 2030-01-31T18:00:00Z")
}

// Tighter returns the lower of each limit.
func Tighter(a, b api.Budget) api.Budget {
	return api.Budget{
		SessionUSD: lower(a.SessionUSD, b.SessionUSD), SessionTokens: lower(a.SessionTokens, b.SessionTokens),
		DayUSD: lower(a.DayUSD, b.DayUSD), DayTokens: lower(a.DayTokens, b.DayTokens),
	}
}

func lower[T int64 | float64](a, b T) T { return min(cmp.Or(a, b), cmp.Or(b, a)) }
