package service

import (
	"encoding/xml"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// unit returns the service as systemd reads it.
func (s Service) unit() string {
	var b strings.Builder
	fmt.Fprintf(&b, "# %s\n[Unit]\nDescription=reins %s\nStartLimitIntervalSec=0\n\n[Service]\n", s.stamp(), s.Role)
	command := s.Command
	if strings.ContainsFunc(command[0], func(r rune) bool { return r < ' ' || strings.ContainsRune("\"'\\$*?[\x7f", r) }) {
		command = append([]string{"/bin/sh", "-c", `exec "$0" "$@"`}, command...) // systemd runs no such path itself
	}
	words := make([]string, len(command))
	for i, word := range command {
		words[i] = quote(strings.ReplaceAll(word, "$", "$$"))
	}
	fmt.Fprintf(&b, "ExecStart=%s\n", strings.Join(words, " "))
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		fmt.Fprintf(&b, "Environment=%s\n", quote(name+"="+s.Env[name]))
	}
	b.WriteString(`Restart=on-failure
RestartSec=5
# Agents outlive a restart, and one that runs out of memory takes no other with it.
KillMode=process
OOMPolicy=continue

[Install]
WantedBy=default.target
`)
	return b.String()
}

// quote makes one word of a unit, in which % starts a specifier.
func quote(word string) string {
	var b strings.Builder
	for _, c := range []byte(word) {
		switch {
		case c == '"' || c == '\\':
			b.Write([]byte{'\\', c})
		case c == '%':
			b.WriteString("%%")
		case c < ' ' || c == 0x7f:
			fmt.Fprintf(&b, `\x%02x`, c)
		default:
			b.WriteByte(c)
		}
	}
	return `"` + b.String() + `"`
}

// plist returns the service as launchd reads it.
func (s Service) plist(userHome string) string {
	var b strings.Builder
	element := func(indent, name, value string) {
		b.WriteString(indent + "<" + name + ">")
		_ = xml.EscapeText(&b, []byte(value)) // a builder takes all
		b.WriteString("</" + name + ">\n")
	}
	b.WriteString(xml.Header + `<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">` + "\n")
	b.WriteString("<!-- " + s.stamp() + " -->\n<plist version=\"1.0\">\n<dict>\n")
	for _, pair := range [][2]string{
		{"Label", s.Name}, {"WorkingDirectory", userHome}, {"StandardOutPath", s.Log}, {"StandardErrorPath", s.Log},
	} {
		element("\t", "key", pair[0])
		element("\t", "string", pair[1])
	}
	b.WriteString("\t<key>ProgramArguments</key>\n\t<array>\n")
	for _, word := range s.Command {
		element("\t\t", "string", word)
	}
	b.WriteString("\t</array>\n\t<key>EnvironmentVariables</key>\n\t<dict>\n")
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		element("\t\t", "key", name)
		element("\t\t", "string", s.Env[name])
	}
	// Interactive, or launchd would throttle the agents' builds.
	b.WriteString(`	</dict>
	<key>RunAtLoad</key>
	<true/>
	<key>KeepAlive</key>
	<dict>
		<key>SuccessfulExit</key>
		<false/>
	</dict>
	<key>AbandonProcessGroup</key>
	<true/>
	<key>ProcessType</key>
	<string>Interactive</string>
</dict>
</plist>
`)
	return b.String()
}
