//go:build !unix

package sessions

import "os"

func isDry(*os.File) bool { return false }
