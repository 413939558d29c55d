package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/testkit"
)

// make docs runs this with REINS_TEST_UPDATE set, which writes the page first.
func TestReference_IsUpToDate(t *testing.T) {
	path, want := filepath.Join(testkit.Must(testkit.Root()), "docs", "cli.md"), reference()
	if os.Getenv("REINS_TEST_UPDATE") != "" {
		testkit.Check(t, os.WriteFile(path, []byte(want), 0o644))
	}
	if diff := cmp.Diff(string(testkit.Must(os.ReadFile(path))), want); diff != "" {
		t.Errorf("docs/cli.md is stale: run make docs (-page +commands)\n%s", diff)
	}
}

func TestReference_IsTheSameOnEveryMachine(t *testing.T) {
	here := reference()
	t.Chdir(t.TempDir())
	for name := range strings.FieldsSeq("HOME PATH TMPDIR TMUX REINS_HOME REINS_URL REINS_TOKEN REINS_LISTEN REINS_DB REINS_NAME") {
		t.Setenv(name, "/elsewhere")
	}
	if diff := cmp.Diff(here, reference()); diff != "" {
		t.Errorf("the help depends on the environment:\n%s", diff)
	}
}

const referenceIntro = "# Commands\n\n" +
	"<!-- make docs writes this page from the commands' help. Edit that, in internal/cli. -->\n\n" +
	"This page has the text of `reins COMMAND --help`. " +
	"[Calling reins from scripts](scripts.md) covers ids, output, exit codes and which hub a command uses. " +
	"[Settings](settings.md) covers `config.toml` and the environment.\n\n" +
	"Every command takes `--help`. These flags mean the same wherever a usage line shows them:\n\n"

// reference returns docs/cli.md.
func reference() string {
	common := &cobra.Command{}
	cmdutil.JSONFlag(common, new(bool))
	cmdutil.KeyFlag(common, new(string))
	page := referencePage{common: common.Flags()}
	page.WriteString(referenceIntro)
	common.Flags().VisitAll(func(f *pflag.Flag) { page.WriteString(flagItem(f)) })

	all := sections(rootCommand(&cmdutil.IO{}))
	page.WriteString("\n| Group | Commands |\n|---|---|\n")
	for _, s := range all {
		var links []string
		for _, cmd := range s.commands {
			links = append(links, fmt.Sprintf("[%s](#reins-%[1]s)", cmd.Name()))
		}
		fmt.Fprintf(&page, "| %s | %s |\n", s.title, strings.Join(links, ", "))
	}
	for _, s := range all {
		page.paragraph("## " + s.title)
		for _, cmd := range s.commands {
			page.command(cmd)
		}
	}
	return page.String()
}

type referencePage struct {
	strings.Builder
	common *pflag.FlagSet // described once, at the top
}

func (p *referencePage) paragraph(text string) {
	p.WriteString("\n" + strings.TrimSuffix(text, "\n") + "\n")
}

// code takes lines that the help indents.
func (p *referencePage) code(language, lines string) {
	p.paragraph("```" + language + strings.ReplaceAll("\n"+lines, "\n  ", "\n") + "\n```")
}

func (p *referencePage) command(cmd *cobra.Command) {
	use, afterFlags, hasFlags := strings.Cut(cmd.Use, " [flags]")
	usage, flags := cmd.Parent().CommandPath()+" "+use, ""
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		switch common := p.common.Lookup(f.Name); {
		case f.Hidden:
		case common != nil && common.Usage == f.Usage:
			usage += " [" + flagSyntax(f) + "]"
		default:
			flags += flagItem(f)
		}
	})
	if hasFlags {
		usage += " [flags]" + afterFlags
	}
	cmd.InheritedFlags().VisitAll(func(f *pflag.Flag) { flags += flagItem(f) })

	description := cmd.Short + "."
	if cmd.Long != "" {
		description = cmd.Long
	}
	paragraphs := strings.Split(description, "\n\n")
	if strings.HasPrefix(description, usage) { // it has a usage line of its own
		usage, paragraphs = paragraphs[0], paragraphs[1:]
	}
	p.paragraph("### " + cmd.CommandPath())
	if usage != cmd.CommandPath() {
		p.paragraph("`" + usage + "`")
	}
	for _, text := range paragraphs {
		if strings.HasPrefix(text, "  ") {
			p.code("", text)
		} else {
			p.paragraph(prose(text))
		}
	}
	if flags != "" {
		p.paragraph(flags)
	}
	if cmd.Example != "" {
		p.code("sh", cmd.Example)
	}
	for _, s := range sections(cmd) {
		for _, sub := range s.commands {
			p.command(sub)
		}
	}
}

func flagSyntax(f *pflag.Flag) string {
	value, _ := pflag.UnquoteUsage(f)
	return strings.TrimSpace("--" + f.Name + " " + value)
}

func flagItem(f *pflag.Flag) string {
	syntax := flagSyntax(f)
	if f.Shorthand != "" {
		syntax = "-" + f.Shorthand + ", " + syntax
	}
	_, about := pflag.UnquoteUsage(f)
	if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, f.DefValue) {
		about += " (default " + f.DefValue + ")"
	}
	return "- `" + syntax + "`: " + prose(about) + "\n"
}

// prose makes one line of Markdown from plain text.
func prose(text string) string {
	return strings.NewReplacer("\n", " ", "<", `\<`, "*", `\*`).Replace(text)
}
