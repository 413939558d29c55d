package host

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/testkit"
)

func TestUnder_AStartOutsideATokensFoldersGetsNoAgent(t *testing.T) {
	withHost(t, func(r *rig) {
		at := func(path string) string { return filepath.Join(r.work, path) }
		for _, dir := range []string{"shop/lib", "shop2", "mono/.git", "mono/app"} {
			testkit.Check(t, os.MkdirAll(at(dir), 0o700))
		}
		testkit.Check(t, os.WriteFile(at("mono/.git/HEAD"), []byte("ref: refs/heads/main\n"), 0o600))
		testkit.Check(t, os.Symlink(at("shop2"), at("shop/out")))
		testkit.Check(t, os.Symlink(at("shop"), at("alias")))
		under := []string{at("alias"), at("mono/app")}
		for cwd, starts := range map[string]int{
			"shop": 1, "shop/lib": 1, "alias/lib": 1, "shop2": 0, "shop/../shop2": 0, "shop/out": 0, "shop/out/..": 0, "": 0,
			"mono/app": 0, // its workspace would be all of mono
		} {
			x := r.start(func(start *link.Start) { start.Cwd, start.Under = r.work+"/"+cwd, under })
			testkit.Same(t, cwd, x.starts(), starts)
		}
	})
}
