package screen

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/reins/reins/api"
)

// own reads one of this package's captures, whose name starts with its agent, after replacing pairs of its plain text.
func own(t *testing.T, name string, replace ...string) Reading {
	t.Helper()
	agent, _, _ := strings.Cut(name, "-")
	r := Read(agent, readFile(t, filepath.Join("testdata", name+".txt")), "")
	if len(replace) == 0 {
		return r
	}
	changed := strings.NewReplacer(replace...).Replace(r.Screen)
	if changed == r.Screen {
		t.Fatalf("%s has no %q", name, replace[0])
	}
	return Read(agent, changed, "")
}

func TestOwnScreens(t *testing.T) {
	type want struct {
		State                       State
		Kind, Manual, Tool, Certain string
	}
	for name, w := range map[string]want{
		"claude-amend":            {Permission, KindBash, UnprovenTextEdit, "", ""},
		"claude-bash-40":          {Permission, KindBash, "", "Bash", ""},
		"claude-fetch":            {Permission, KindTool, "", "Fetch", ""},
		"claude-plan-empty":       {Permission, KindPlan, "", "", ""},
		"claude-preview-40":       {Question, "single_select", AmbiguousSurface, "", ""},
		"claude-read":             {Permission, KindRead, "", "Read", "/etc/hostname"},
		"claude-review-40":        {Question, "confirm", "", "", ""},
		"claude-tabs-40":          {Question, "single_select", "", "", ""},
		"claude-tall":             {Permission, KindTool, AmbiguousSurface, "", ""},
		"claude-write":            {Permission, KindEdit, "", "Write", "sub/n.txt"},
		"claude-ask-tabs-40":      {Question, "single_select", "", "", ""},
		"claude-ask-gutter":       {Question, "single_select", "", "", ""},
		"claude-ask-multi":        {Question, "multi_select", "", "", ""},
		"claude-ask-review-40":    {Question, "confirm", "", "", ""},
		"claude-ask-small":        {Question, "single_select", AmbiguousSurface, "", ""},
		"claude-ask-written":      {Question, "free_text", UnprovenTextEdit, "", ""},
		"claude-auto-mode":        {Startup, KindAutoMode, "", "", ""},
		"claude-new-amend":        {Permission, KindBash, UnprovenTextEdit, "", ""},
		"claude-new-bash-40":      {Permission, KindBash, "", "Bash", "echo x >> x"},
		"claude-new-fetch":        {Permission, KindTool, "", "Fetch", ""},
		"claude-new-menu":         {Overlay, "menu", ChangedShape, "", ""},
		"claude-new-plan":         {Permission, KindPlan, "", "", ""},
		"claude-new-plan-classic": {Permission, KindPlan, "", "", ""},
		"claude-new-plan-empty":   {Permission, KindPlan, "", "", ""},
		"claude-new-plan-tall":    {Permission, KindPlan, AmbiguousSurface, "", ""},
		"claude-new-trust":        {Startup, "trust", ChangedShape, "", ""},
		"claude-new-write":        {Permission, KindEdit, "", "Write", "wall"},
		"codex-ruled-async":       {Working, KindAsync, Unopened, "", ""},
		"codex-ruled-shell":       {Idle, KindShellMode, "", "", ""},
		"codex-ruled-tall-draft":  {Idle, "", "", "", ""},
		"codex-ruled-working":     {Working, "", "", "", ""},
		"codex-command-40":        {Permission, KindCommand, "", "Bash", "touch made.txt"},
		"codex-menu-40":           {Unknown, "", ChangedShape, "", ""},
		"codex-notes-40":          {Question, KindQuestionnaire, UnprovenTextEdit, "", ""},
		"codex-patch":             {Permission, KindPatch, "", "apply_patch", "/home/user/projects/orders/a.txt /var/other-app-b.txt"},
		"codex-question-40":       {Question, KindQuestionnaire, "", "", ""},
		"codex-restricted":        {Startup, "folder_trust", ChangedShape, "", ""},
		"codex-tall-draft":        {Idle, "", "", "", ""},
		"codex-tall":              {Permission, KindCommand, AmbiguousSurface, "", ""},
	} {
		r := own(t, name)
		ask := r.Ask()
		got := want{State: r.State, Kind: r.Kind, Manual: ask.Dialog.Manual}
		if ask.Tool != nil {
			got.Tool = ask.Tool.Name
		}
		if call, ok := r.Call(); ok {
			got.Certain = call.Command + strings.Join(call.Paths, " ")
		}
		if diff := cmp.Diff(w, got); diff != "" || (ask.Dialog.Screen != "") != (w.Manual != "") {
			t.Errorf("%s, with a screen of %d bytes (-want +got):\n%s", name, len(ask.Dialog.Screen), diff)
		}
	}
}

func TestAsk_OneStep(t *testing.T) {
	for name, steps := range map[string]int{"claude-tabs-40": 4, "claude-ask-tabs-40": 4, "codex-question-40": 2} {
		ask := own(t, name).Ask()
		q := ask.Questions[0]
		got := []any{*ask.Dialog, strings.ReplaceAll(q.Prompt, ",", ""), q.Kind, q.AllowText, len(q.Options), q.Options[0].Label}
		want := []any{api.Dialog{Step: 1, Steps: steps}, "Which database should the service use from now on?", api.QuestionSingle, true, 2, "Postgres with all the extensions that we like"}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestLookAlikes(t *testing.T) {
	r := own(t, "codex-command-40", "  $ touch made.txt", "  $ rm -r ~\n\n  Would you like to run the following\n  command?\n\n  $ touch made.txt")
	if r.Manual != AmbiguousSurface {
		t.Errorf("a command that holds a title reads as %q", r.Subject)
	}
	r = own(t, "codex-command-40", "Reason: ok?$ ls", "Reason: ok?\n\n  $ ls")
	if _, certain := r.Call(); certain || !strings.HasSuffix(r.Subject, "touch made.txt") {
		t.Errorf("a reason that holds a command reads as %q, certain: %v", r.Subject, certain)
	}
	r = own(t, "codex-command-40", "     made.txt` (p)", "     › 1. Yes\n     2. Yes, proceed")
	if len(r.Options) != 3 || r.Options[0].Label != "Yes, proceed" {
		t.Errorf("a label that holds a list reads as %+v", r.Options)
	}
	if r = own(t, "claude-ask-gutter"); len(r.Options) != 2 || r.Focus != 1 || !strings.Contains(r.Question, "❯ 1. Fake third") {
		t.Errorf("a question that holds a list reads as %q, %+v", r.Question, r.Options)
	}
	for _, name := range []string{"claude-ask-multi", "claude-auto-mode", "claude-new-plan", "codex-ruled-working", "claude-write", "claude-tabs-40", "codex-command-40"} {
		agent, _, _ := strings.Cut(name, "-")
		if r := Read(agent, own(t, name).Screen+"\n$ ", ""); r.Manual == "" {
			t.Errorf("%s above a shell's prompt can be answered", name)
		}
	}
	if r := own(t, "claude-write", "─", "═"); r.Manual == "" {
		t.Error("a dialog with other borders can be answered")
	}
}

func TestFingerprint(t *testing.T) {
	for _, c := range []struct {
		name, from, to string
		same           bool
	}{
		{"claude-read", "1 of 2", "1 of 3", true},
		{"claude-read", "Tab to amend", "Tab to amend · ctrl+x ctrl+k twice to stop\n background agents", true},
		{"claude-read", "● Reading", "  Reading", true},
		{"claude-read", "Read(/etc/hostname)", "Read(/etc/ hostname)", false},
		{"claude-write", "  3 b", "  3 c", false},
		{"claude-tabs-40", "One file", "Two files", false},
		{"codex-question-40", "(2 unanswered)", "(1 unanswered)", true},
		{"codex-question-40", "Question 1/2", "Question 2/2", false},
		{"codex-command-40", "$ touch made.txt", "$ touch made. txt", false},
		{"codex-menu-40", "Worked for 4s", "Worked for 5s", true},
	} {
		if same := own(t, c.name).Fingerprint == own(t, c.name, c.from, c.to).Fingerprint; same != c.same {
			t.Errorf("%s with %q: the same is %v", c.name, c.to, same)
		}
	}
}

func TestSecrets(t *testing.T) {
	for _, words := range []string{"Your PassWord", "API_KEY", "one-time", "the PIN", "authcode", "输入密码"} {
		for _, r := range []Reading{
			own(t, "claude-tabs-40", "One file", words, "Type something.", "hunter2"),
			own(t, "codex-notes-40", "Port?", words, "some long text", "hunter2"),
			own(t, "claude-review-40", "Go?", words, "→ A", "→ hunter2"),
			Read(Claude, words+": hunter2", ""),
		} {
			ask := r.Ask()
			if ask.Dialog.Manual != SecretInput || strings.Contains(cmp.Diff(nil, []any{ask, r.Report()}), "hunter2") {
				t.Errorf("%s: %+v, %+v", words, ask, ask.Dialog)
			}
		}
	}
	if r := own(t, "claude-tabs-40", "One file", "spinning, shipping"); r.Manual != "" {
		t.Errorf("pin within a word: %s", r.Manual)
	}
	if r := own(t, "claude-read", "hostname", "secrets"); r.Manual != "" {
		t.Errorf("a permission takes no secret, yet: %s", r.Manual)
	}
}

// sound checks what the typist relies on.
func sound(t *testing.T, r Reading) {
	t.Helper()
	ask := r.Ask()
	if r.Composer() || r.Manual != "" {
		return
	}
	if r.State != Permission && !r.Asks() || r.Question == "" || r.Focus > len(r.Options)+2 || r.Other > len(r.Options)+1 ||
		r.State == Permission && r.Subject == "" || r.State == Question && len(ask.Questions[0].Options) == 0 && r.Form != api.QuestionText {
		t.Fatalf("this can be answered: %+v", r)
	}
}

func seeds(tb testing.TB) (captures []string) {
	files, _ := filepath.Glob("testdata/*.txt")
	for _, file := range files {
		captures = append(captures, readFile(tb, file))
	}
	for _, s := range samples(tb) {
		if !strings.Contains(s.File, "w120") && !strings.Contains(s.File, "classic") {
			captures = append(captures, s.captures[0])
		}
	}
	return captures
}

// A screen that is half drawn, or has lost its top, must not pass for another dialog.
func TestPartScreens(t *testing.T) {
	for _, capture := range seeds(t) {
		for _, agent := range []string{Claude, Codex} {
			whole := Read(agent, capture, "")
			if whole.State == Unknown {
				continue
			}
			rows := strings.Split(whole.Screen, "\n")
			for i := range rows {
				sound(t, Read(agent, strings.Join(slices.Delete(slices.Clone(rows), i, i+1), "\n"), ""))
				for _, part := range [][]string{rows[:i], rows[i:]} {
					r := Read(agent, strings.Join(part, "\n"), "")
					if sound(t, r); !r.Composer() && r.Manual == "" && !r.Same(whole) {
						t.Errorf("this part reads as another dialog:\n%s", r.Screen)
					}
				}
			}
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, capture := range seeds(f) {
		f.Add(capture)
	}
	f.Fuzz(func(t *testing.T, capture string) {
		sound(t, Read(Claude, capture, ""))
		sound(t, Read(Codex, capture, ""))
	})
}
