package gate

import (
	"strings"

	"github.com/reins/reins/internal/base/lazy"
)

// patchHeader matches the lines that name a file, in a unified diff and in Codex's own form.
var patchHeader = lazy.MustCompile(`(?m)^(?:\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)|--- ([^\t\n]+).*\n\+\+\+ ([^\t\n]+)|rename (?:from|to) (.+))`)

// appliesPatch notes the files that a patch changes, where the line itself holds that patch.
func (s *shell) appliesPatch(name string, found flags, operands []word) {
	text := s.stdin
	switch {
	case listed("apply_patch applypatch", name):
		text += "\n" + join(operands)
	case name == "patch" && !found.has("--dry-run"):
	case name == "git" && len(operands) > 0 && operands[0].text == "apply" && !found.has("--check --stat --numstat"):
	default:
		return
	}
	if !s.spend(len(text)) {
		return
	}
	for _, match := range patchHeader().FindAllStringSubmatch(text, -1) {
		for i, file := range match[1:] {
			if file = strings.TrimSpace(file); file == "" || file == "/dev/null" {
				continue
			}
			s.path(file, access{file: true, write: true})
			if _, stripped, ok := strings.Cut(file, "/"); ok && (i == 1 || i == 2) { // of a/ and b/, as -p1 does
				s.path(stripped, access{file: true, write: true})
			}
		}
	}
}
