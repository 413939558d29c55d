package policy

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/reins/reins/internal/base/text"
)

var keys = map[string]string{
	"rule":   "a [[rule]] takes name, action, tool, command, path, domain, host, agent, repo, until and lift",
	"budget": "[budget] takes session_usd, session_tokens, day_usd and day_tokens",
}

func explain(err error) error {
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		first := unknown.Errors[0]
		line, _ := first.Position()
		key := first.Key()
		return fmt.Errorf("line %d: unknown key %q; %s", line, text.Line(key[len(key)-1], 60), cmp.Or(keys[key[0]], "a policy has [[rule]] tables and a [budget]"))
	}
	bad, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return err
	}
	line, _ := bad.Position()
	key, reason := strings.Join(bad.Key(), "."), strings.TrimPrefix(bad.Error(), "toml: ")
	if strings.HasPrefix(reason, "cannot ") && key != "" {
		want := "text in quotes"
		switch {
		case key == "rule":
			want = "a table with double brackets, [[rule]]"
		case key == "budget":
			want = "a table, [budget]"
		case strings.HasSuffix(key, "_usd"):
			want = "a number, without quotes or a currency"
		case strings.HasSuffix(key, "_tokens") || key == "version":
			want = "a whole number"
		}
		reason = key + " must be " + want
	}
	// Both come with text that is copied from a page.
	if around := bad.String(); strings.Contains(around, "\u00a0") {
		reason = "there is a no-break space (U+00A0) in or near this line; type a plain one"
	} else if strings.Contains(around, "```") {
		reason += "; remove the Markdown fence (```)"
	}
	return fmt.Errorf("line %d: %s", line, reason)
}

// lines says where each key is written.
type lines map[place]int

type place struct {
	table string
	index int
	key   string // empty for the table's header
}

// line falls back on the table, for a key that is missing or written inline.
func (l lines) line(table string, index int, key string) int {
	return cmp.Or(l[place{table, index, key}], l[place{table, index, ""}], l[place{"", 0, table}], 1)
}

func locate(data []byte) lines {
	var (
		parser       unstable.Parser
		found        = lines{}
		seen         = map[string]int{}
		in           place
		line, offset = 1, 0
	)
	for parser.Reset(data); parser.NextExpression(); {
		expression := parser.Expression()
		names := expression.Key()
		if !names.Next() {
			continue
		}
		name, start := strings.ToLower(string(names.Node().Data)), int(names.Node().Raw.Offset)
		line, offset = line+strings.Count(string(data[offset:start]), "\n"), start
		in.key = name
		if expression.Kind != unstable.KeyValue {
			in = place{table: name, index: seen[name]}
			seen[name]++
		}
		found[in] = line
	}
	return found
}
