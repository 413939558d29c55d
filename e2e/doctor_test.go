package e2e_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/rig"
)

type diagnosis struct {
	Check, Detail, Mend string
	OK                  bool
}

// fails runs the doctor, and wants it to fail this check with these words.
func fails(m *rig.Machine, check string, says ...string) {
	m.T.Helper()
	var all []diagnosis
	testkit.Check(m.T, json.Unmarshal([]byte(m.Expect(1, "doctor", "--json").Stdout), &all))
	i := slices.IndexFunc(all, func(f diagnosis) bool { return f.Check == check && !f.OK && f.Mend != "" })
	if i < 0 {
		m.T.Fatalf("%s did not fail with a way to mend it: %+v", check, all)
	}
	rig.Contains(m.T, all[i].Detail+" "+all[i].Mend, says...)
}

func TestDoctor_EachCheckFails(t *testing.T) {
	d := desk{rig.WithStandIn(t)}
	fails(d.Machine, "hub", "reins up")
	d.Up("--name", "desk")
	d.Must("hooks", "install")
	rig.Contains(t, d.Must("doctor"), "hooks: installed", "clock: within", "versions: all run", "disk: ", "link of desk: online")

	installed := d.ReadFile(".claude/settings.json")
	for says, settings := range map[string]string{
		"disableAllHooks":    strings.Replace(installed, "{", `{"disableAllHooks":true,`, 1),
		"cannot run":         strings.ReplaceAll(installed, "/bin/reins", "/gone/reins"),
		"another reins home": strings.ReplaceAll(installed, "/.reins'", "/other'"),
		"Stop is missing":    strings.Replace(installed, `"Stop"`, `"Notification"`, 1),
	} {
		d.WriteFile(".claude/settings.json", settings)
		fails(d.Machine, "hooks", says, "reins hooks install")
	}
	d.remove(".reins/hooks/socket")
	fails(d.Machine, "hooks", "cannot reach the host")

	out, _ := d.Command("sh", "-c", "trap '' XFSZ; ulimit -f 0; reins doctor").Output() // no file can grow
	rig.Contains(t, string(out), "FAIL  disk: write ", "Free some space")

	// Between this proxy and the hub lie an hour, an upgrade and full disks.
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: d.Addr})
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply := httptest.NewRecorder()
		proxy.ServeHTTP(reply, r)
		w.Header().Set("Date", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat))
		w.WriteHeader(reply.Code)
		_, _ = w.Write(regexp.MustCompile(`"version":"[^"]*"`).ReplaceAll(reply.Body.Bytes(), []byte(`"version":"v0.0.1","trouble":{"message":"No room."}`)))
	}))
	defer front.Close()
	elsewhere := rig.Bare(t)
	elsewhere.Env = append(elsewhere.Env, "REINS_URL="+front.URL, "REINS_TOKEN="+d.Login().Token)
	fails(elsewhere, "clock", "differs", "set-ntp")
	fails(elsewhere, "versions", "the hub runs v0.0.1", "the host desk runs v0.0.1")
	fails(elsewhere, "disk of the hub", "No room.")
	fails(elsewhere, "disk of desk", "No room.")

	// This machine has a host and no login.
	server := rig.Bare(t)
	host := d.paste(server, "server")
	fails(server, "agents", "npm install")
	server.WriteFile("bin/codex", "#!/bin/sh\nexit 3")
	fails(server, "codex", "exit status 3", "npm install")
	server.WriteFile("bin/codex", "#!/bin/sh\necho codex-cli 0.99.0")
	rig.Contains(t, server.Must("doctor"), "link: this host is connected", "clock: within", "note  codex", "reins is tested with")
	host.Kill()
	d.awaitHost("server", false)
	fails(server, "link", "not connected", "reins host")
	fails(d.Machine, "link of server", "offline")
	d.Must("hosts", "revoke", "server")
	fails(server, "link", "does not accept", "reins pair")
	d.Must("down")
	fails(server, "link", "refused", "network")
	server.WriteFile(".reins/config.toml", "[host]\npark_after = 'soon'\n")
	fails(server, "settings", "line 2", `"30m"`)
}
