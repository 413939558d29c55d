//go:build !race

package build_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/reins/reins/internal/testkit"
)

// Checking the types finds what a cross build would, in a tenth of its time.
func TestOtherPlatformsTypeCheck(t *testing.T) {
	root, err := testkit.Root()
	if err != nil {
		t.Fatal(err)
	}
	for goos, goarch := range map[string]string{"darwin": "arm64", "windows": "amd64"} {
		all, err := packages.Load(&packages.Config{
			Mode: packages.LoadAllSyntax&^packages.NeedTypesInfo | packages.NeedModule,
			Dir:  root, Env: append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch),
			ParseFile: func(files *token.FileSet, path string, source []byte) (*ast.File, error) {
				file, err := parser.ParseFile(files, path, source, parser.SkipObjectResolution)
				for _, decl := range file.Decls {
					if fn, ok := decl.(*ast.FuncDecl); ok && !strings.HasPrefix(path, root) {
						fn.Body = nil
					}
				}
				return file, err
			},
		}, "./cmd/reins")
		if err != nil || len(all) != 1 {
			t.Fatalf("%s: %d packages, %v", goos, len(all), err)
		}
		packages.Visit(all, nil, func(p *packages.Package) {
			for _, e := range p.Errors {
				if e.Kind != packages.TypeError || p.Module != nil && p.Module.Main { // the others lack their bodies
					t.Errorf("%s: %v", goos, e)
				}
			}
		})
	}
}
