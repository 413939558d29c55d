package inline

import (
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/shell"

	"github.com/reins/reins/internal/base/lazy"
)

// template is the file of a skill, a command or a subagent.
type template struct {
	path   string
	plugin string // the folder of the plugin that it belongs to, if any
	head   string // its front matter
	body   string
	cut    bool
}

var frontMatter = lazy.MustCompile(`(?s)\A---\s*\n(.*?)---\s*\n?`)

func readTemplate(path, plugin string) (template, error) {
	content, whole, err := read(path)
	t := template{path: path, plugin: plugin, body: content, cut: !whole}
	if at := frontMatter().FindStringSubmatchIndex(content); at != nil {
		t.head, t.body = content[at[2]:at[3]], content[at[1]:]
	}
	return t, err
}

// list returns the words of a key in the front matter, however YAML writes them: on the key's line, in brackets, or one to a line.
func (t template) list(key string) []string {
	var value strings.Builder
	inside := false
	for line := range strings.Lines(t.head) {
		if rest, ok := strings.CutPrefix(line, key+":"); ok {
			inside, line = true, rest
		} else if !strings.ContainsAny(line[:1], " \t\n-#]") {
			inside = false
		}
		if inside {
			line, _, _ = strings.Cut(" "+line, " #")
			value.WriteString(" " + strings.TrimPrefix(strings.TrimSpace(line), "- "))
		}
	}
	return strings.FieldsFunc(value.String(), func(r rune) bool { return strings.ContainsRune(" \t,[]\"'", r) })
}

// maxPromptBytes bounds what arguments can multiply a template to.
const maxPromptBytes = 4 << 20

// unsure stands for an argument that Claude may split in another way than we do.
const unsure = "\uF8F1"

// render fills in the arguments and Claude's variables. doubt says why its shell lines could be others.
func (t template) render(args, project string) (prompt, doubt string) {
	names := t.list("arguments")
	forms := []string{`ARGUMENTS\[\d+\]`, `ARGUMENTS`, `\d+\b`}
	for _, name := range names[:min(len(names), 100)] {
		forms = append(forms, regexp.QuoteMeta(name)+`\b`)
	}
	placeholders, err := regexp.Compile(`\\?\$(` + strings.Join(forms, "|") + ")")
	if err != nil || t.cut {
		return "", t.path + " cannot be read whole"
	}
	words, sure := split(args)
	size := 0
	prompt = placeholders.ReplaceAllStringFunc(t.body, func(placeholder string) (value string) {
		size += len(args)
		if size > maxPromptBytes {
			return unsure
		}
		name, live := strings.CutPrefix(placeholder, "$")
		at, err := strconv.Atoi(strings.Trim(strings.TrimPrefix(name, "ARGUMENTS"), "[]"))
		if slices.Contains(names, name) {
			at, err = slices.Index(names, name), nil
		}
		switch {
		case !live:
			return placeholder[1:]
		case err != nil:
			return escaped(args)
		case at < len(words):
			return escaped(words[at])
		case !sure:
			return unsure
		case slices.Contains(names, name):
			return ""
		}
		return placeholder
	})
	prompt = strings.NewReplacer(
		"${CLAUDE_SKILL_DIR}", filepath.Dir(t.path), "${CLAUDE_PLUGIN_ROOT}", t.plugin, "${CLAUDE_PROJECT_DIR}", project,
		"${CLAUDE_SESSION_ID}", "session", "${CLAUDE_EFFORT}", "effort",
	).Replace(prompt)
	used := slices.ContainsFunc(shellLines(prompt), func(line string) bool { return strings.Contains(line, unsure) })
	if used || strings.Contains(prompt, unsure) && strings.Contains(args, "`") {
		doubt = "its shell lines take arguments that could be split in several ways"
	}
	return strings.ReplaceAll(prompt, unsure, "…"), doubt
}

var (
	plainWord   = lazy.MustCompile(`^[\pL\pN_./:@%+,#-]+$`)
	plainQuotes = lazy.MustCompile("^([\\pL\\pN_./:@%+, -]|'[^']*'|\"[^\"$`\\\\]*\")*$")
	bang        = lazy.MustCompile(`(^|\s)!`)
)

// split returns the arguments as words. Unless it is sure, more may follow them.
func split(args string) (words []string, sure bool) {
	if plainQuotes.MatchString(args) {
		if words, err := shell.Fields(args, func(string) string { return "" }); err == nil {
			return words, true
		}
	}
	words = strings.Fields(args)
	if odd := slices.IndexFunc(words, func(w string) bool { return !plainWord.MatchString(w) }); odd >= 0 {
		return words[:odd], false
	}
	return words, true
}

// escaped keeps an argument from being a shell line of its own, as Claude does.
func escaped(arg string) string {
	return bang.ReplaceAllString(strings.ReplaceAll(strings.ReplaceAll(arg, "`!", "` !"), "!`", "! `"), `$1\!`)
}

var (
	fenced   = lazy.MustCompile("(?s)```!(.*?)```")
	codeSpan = lazy.MustCompile("`[^`\n]+`")
	// The class is JavaScript's \s.
	inLine = lazy.MustCompile("(?m)(?:^|[\\s\\v\\pZ\ufeff])!`([^`]+)`")
)

// shellLines returns those that Claude would run. One inside a span of code is only an example.
func shellLines(prompt string) (lines []string) {
	masked := []byte(prompt)
	for _, at := range codeSpan().FindAllStringIndex(prompt, -1) {
		if at[0] == 0 || prompt[at[0]-1] != '!' && prompt[at[0]-1] != '`' {
			copy(masked[at[0]+1:], strings.Repeat(" ", at[1]-at[0]-2))
		}
	}
	for _, match := range slices.Concat(fenced().FindAllStringSubmatch(prompt, -1), inLine().FindAllStringSubmatch(string(masked), -1)) {
		if line := strings.TrimSpace(match[1]); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}
