// Package repofile reads a repository's .reins.toml.
package repofile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/base/tomlcheck"
)

// Name is that of the file, at the top of a checkout.
const Name = ".reins.toml"

const maxBytes = 64 << 10

// noBreakSpace comes with text that is copied from a web page.
const noBreakSpace = "\u00a0"

// Commands are the shell commands that a repository names. Each may be empty.
type Commands struct {
	Setup    string `toml:"setup"`
	Check    string `toml:"check"`
	Teardown string `toml:"teardown"`
}

// Read returns those of the checkout at top. One without the file has none.
func Read(top string) (Commands, *api.Failure) {
	data, err := readInside(top)
	var commands Commands
	if err == nil {
		commands, err = parse(data)
	}
	if err != nil {
		return Commands{}, &api.Failure{Code: api.CodeInvalidRepo, Message: filepath.Join(top, Name) + ": " + text.Line(err.Error(), 500)}
	}
	return commands, nil
}

// readInside follows no link out of the checkout, since an error quotes the file.
func readInside(top string) ([]byte, error) {
	root, err := os.OpenRoot(top)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	switch info, err := root.Stat(Name); {
	case errors.Is(err, fs.ErrNotExist), err == nil && info.IsDir(): // a sandbox keeps the name with an empty folder
		return nil, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular() || info.Size() > maxBytes:
		return nil, fmt.Errorf("it must be a file of at most %d KiB", maxBytes>>10)
	}
	return root.ReadFile(Name)
}

func parse(data []byte) (Commands, error) {
	data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data) // the parser names what is still no text
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))            // a shell would take the \r for part of a word
	if err := tomlcheck.UnknownKeys[Commands](data); err != nil {
		return Commands{}, err
	}
	var commands Commands
	if err := toml.NewDecoder(bytes.NewReader(data)).DisallowUnknownFields().Decode(&commands); err != nil {
		return Commands{}, explain(err)
	}
	return commands, cmp.Or(tidy("setup", &commands.Setup), tidy("check", &commands.Check), tidy("teardown", &commands.Teardown))
}

func tidy(name string, command *string) error {
	*command = strings.TrimSpace(*command)
	switch {
	case len(*command) > api.MaxCheckCommandBytes || strings.ContainsRune(*command, 0):
		return fmt.Errorf("%s must be text of at most %d bytes; put a longer one in a script", name, api.MaxCheckCommandBytes)
	case strings.Contains(*command, noBreakSpace):
		return fmt.Errorf("%s has a no-break space (U+00A0), which a shell takes for a letter: type a plain one", name)
	}
	return nil
}

func explain(err error) error {
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return fmt.Errorf("line %d: unknown key %q; the file takes setup, check and teardown", line, strings.Join(unknown.Errors[0].Key(), "."))
	}
	bad, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return err
	}
	line, _ := bad.Position()
	reason := strings.TrimPrefix(bad.Error(), "toml: ")
	switch {
	case strings.HasPrefix(reason, "cannot ") && len(bad.Key()) > 0:
		reason = bad.Key()[0] + " must be one command in quotes"
	case strings.Contains(bad.String(), noBreakSpace):
		reason += "; there is a no-break space (U+00A0) near it: type a plain one"
	}
	return fmt.Errorf(`line %d: %s. A line looks like: check = "npm test"`, line, reason)
}
