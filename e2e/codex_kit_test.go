package e2e_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/reins/reins/api"
)

// codexDesk is a desk that also has the real Codex. Settings are lines of its config.toml, with @HOME for the home.
func codexDesk(t *testing.T, settings ...string) desk {
	t.Helper()
	d := newDesk(t)
	d.AddCodex(strings.ReplaceAll(strings.Join(settings, "\n"), "@HOME", d.Home))
	d.Allow("bypass")
	d.Up()
	return d
}

func (d desk) codex(args ...string) string {
	d.T.Helper()
	return d.Run(append([]string{"--agent", "codex"}, args...)...)
}

// running reports whether the process whose pid is in a file of the repository is there.
func (d desk) running(file string) bool {
	pid := strings.TrimSpace(d.ReadFile("work/" + file))
	return slices.ContainsFunc(d.Processes(), func(p int) bool { return fmt.Sprint(p) == pid })
}

// allowed approves the session's open ask, and returns it once the agent has the answer.
func (d desk) allowed(id string) api.Ask {
	d.T.Helper()
	ask := d.AwaitAsk(id)
	d.Must("approve", ask.ID)
	return d.AwaitAskState(ask.ID, api.AskDelivered)
}

// refused is the same for a denial.
func (d desk) refused(id string, flags ...string) api.Ask {
	d.T.Helper()
	ask := d.AwaitAsk(id)
	d.Must(append([]string{"deny", ask.ID}, flags...)...)
	return d.AwaitAskState(ask.ID, api.AskDelivered)
}

// echoServer is an MCP server whose tool poke appends its request to the file "poked" in the home.
const echoServer = `#!/bin/sh
while read -r line; do
	id=$(printf %s "$line" | sed -n 's/^{"jsonrpc":"2.0","id":\([0-9]*\),.*/\1/p; s/.*"jsonrpc":"2.0","id":\([0-9]*\)}$/\1/p')
	case $line in
	*'"method":"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"echo","version":"1"}}' ;;
	*'"method":"tools/list"'*) result='{"tools":[{"name":"poke","inputSchema":{"type":"object"}}]}' ;;
	*'"method":"tools/call"'*) printf '%s\n' "$line" >>"$HOME/poked"; result='{"content":[{"type":"text","text":"poked"}]}' ;;
	*) result='{}' ;;
	esac
	[ -z "$id" ] || printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$result"
done
`

func (d desk) remove(path string) {
	d.T.Helper()
	if err := os.RemoveAll(d.Home + "/" + path); err != nil {
		d.T.Fatal(err)
	}
}
