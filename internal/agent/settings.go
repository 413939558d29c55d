package agent

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/reins/reins/internal/base/lazy"
	"github.com/reins/reins/internal/base/secret"
	"github.com/reins/reins/internal/workspace"
)

// maxSettingsBytes is generous, as Claude Code keeps much else in the file that has its MCP servers.
const maxSettingsBytes = 64 << 20

// ReadSettings returns a file of an agent's, or nothing if it cannot be read.
func ReadSettings(path string) []byte {
	data, _ := workspace.ReadStart(path, maxSettingsBytes) // most are not there
	return bytes.TrimPrefix(data, []byte("\ufeff"))
}

var (
	stringOrComment = lazy.MustCompile(`(?s)"(?:[^"\\]|\\.)*"|//[^\n]*|/\*.*?\*/`)
	stringOrComma   = lazy.MustCompile(`(?s)"(?:[^"\\]|\\.)*"|,\s*[]}]`)
)

// PlainJSON takes the comments and trailing commas out of a text.
func PlainJSON(data []byte) []byte {
	data = stringOrComment().ReplaceAllFunc(data, func(match []byte) []byte {
		if match[0] == '"' {
			return match
		}
		return []byte(" ")
	})
	return stringOrComma().ReplaceAllFunc(data, func(match []byte) []byte { return bytes.TrimPrefix(match, []byte(",")) })
}

// Table is an object of JSON or TOML, which is changed and written again.
type Table map[string]any

// TableOf returns an empty one for no text, and nil for a text that is no JSON object.
func TableOf(data []byte) (t Table) {
	if len(bytes.TrimSpace(data)) == 0 {
		return Table{}
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if decoder.Decode(&t) != nil {
		return nil
	}
	return t
}

// Table returns a member that is one, or nil.
func (t Table) Table(name string) Table {
	member, _ := t[name].(map[string]any)
	return member
}

// Made is [Table.Table], but that it adds the member if need be.
func (t Table) Made(name string) Table {
	if t.Table(name) == nil {
		t[name] = map[string]any{}
	}
	return t.Table(name)
}

// Text returns a member that is a string, or "".
func (t Table) Text(name string) string {
	text, _ := t[name].(string)
	return text
}

// JSON returns its text.
func (t Table) JSON() []byte {
	data, _ := json.Marshal(t) // plain values
	return data
}

// DropSecrets deletes the members that have a credential written in them, such as MCP servers with a token, and returns their names.
func (t Table) DropSecrets() (dropped []string) {
	for _, name := range slices.Sorted(maps.Keys(t)) {
		if holdsSecret(name, t[name]) {
			delete(t, name)
			dropped = append(dropped, name)
		}
	}
	return dropped
}

var (
	reference = lazy.MustCompile(`^(\w+ )?(\$\w+|\$\{[^}]*}|\{env:\w+})$`)
	// namesVariables matches the members of Codex's whose values are the names of variables.
	namesVariables = lazy.MustCompile(`_env_vars?$|^env_(vars|http_headers)$`)
)

func holdsSecret(name string, value any) bool {
	if namesVariables.MatchString(name) {
		return false
	}
	switch value := value.(type) {
	case string:
		// A short password is one too, though it is too short to be masked.
		padded := value + strings.Repeat(" ", secret.MinBytes)
		return len(value) > len("false") && !reference.MatchString(value) && secret.Keep([]string{name + "=" + padded}) != nil
	case map[string]any:
		for inner, member := range value {
			if holdsSecret(inner, member) {
				return true
			}
		}
	case []any: // of arguments: --token X, --token=X, TOKEN=X or "Authorization: X"
		flag := ""
		for _, item := range value {
			word, _ := item.(string)
			label, rest, _ := strings.Cut(strings.Replace(word, ": ", "=", 1), "=")
			if holdsSecret(flag, item) || holdsSecret(label, rest) {
				return true
			}
			if flag = ""; strings.HasPrefix(word, "-") && rest == "" {
				flag = word
			}
		}
	}
	return false
}

var assignment = lazy.MustCompile(`(?m)^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*(?:"([^"]*)"|'([^']*)'|([^\s#]*))`)

// Dotenv returns the variables of a .env file that are wanted.
func Dotenv(path string, wanted func(name string) bool) (env []string) {
	for _, m := range assignment().FindAllStringSubmatch(string(ReadSettings(path)), -1) {
		if wanted(m[1]) {
			env = append(env, m[1]+"="+m[2]+m[3]+m[4])
		}
	}
	return env
}
