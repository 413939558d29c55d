// Package build says which release of reins this binary is.
package build

import "runtime/debug"

// version is set with -ldflags "-X github.com/reins/reins/internal/base/build.version=v1.2.3".
var version string

// Version is the one given to the linker, else the module's, else "dev".
func Version() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}
