package sessions

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/reins/reins/internal/testkit"
)

func TestReadSchema_AsEditorsSaveIt(t *testing.T) {
	const clean = "{\r\n\"type\": \"object\", \"title\": \"Café\"\r\n}\r\n"
	read := func(content string) (string, error) {
		path := filepath.Join(t.TempDir(), "schema.json")
		testkit.Check(t, os.WriteFile(path, []byte(content), 0o600))
		return readSchema(t.Context(), path)
	}
	for _, content := range []string{clean, "\ufeff" + clean, testkit.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean))} {
		testkit.Same(t, "the schema", testkit.Must(read(content)), clean)
	}
	for content, want := range map[string]string{strings.Replace(clean, "é", "\xe9", 1): "UTF-8", "{\n\"type\": \"object\",\n}": "line 3 is not JSON"} {
		if _, err := read(content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
}
