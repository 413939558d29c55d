package ui

import (
	"cmp"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/lazy"
)

var manualReasons = map[string]string{
	"notify_only":               "reins only watches this terminal, and never types into it.",
	"secret_input":              "It may ask for a secret, and reins types none.",
	"changed_shape":             "reins does not know this screen, so it types nothing into it.",
	"ambiguous_surface":         "Part of the dialog is off the screen, or it can be read in two ways. A larger pane may help.",
	"response_uncertain":        "An answer may have been typed into it already, so reins types no other.",
	"unopened":                  "Shift+Left opens it there, and then it can be answered here too.",
	"desk_only":                 "Codex shows it only there.",
	"no_pane":                   "That is not in tmux, so reins can neither read it nor type into it.",
	"unproven_custom_text_edit": "Someone has begun to write an answer there.",
}

var blankLines = lazy.MustCompile(`\n{3,}`)

// ManualReason says why an ask can be answered only at its terminal. For any other it is empty.
func ManualReason(ask api.Ask) string {
	if ask.Dialog == nil || ask.Dialog.Manual == "" {
		return ""
	}
	return "Answer this at the terminal. " + cmp.Or(manualReasons[ask.Dialog.Manual], "("+Line(ask.Dialog.Manual)+")")
}

// showsScreen reports whether the terminal's screen stands for the ask, as it could not be read.
func showsScreen(ask api.Ask) bool {
	return ManualReason(ask) != "" && ask.Dialog.Screen != ""
}
