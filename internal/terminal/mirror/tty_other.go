//go:build !linux && !darwin

package mirror

func takesKeys(string) bool { return false }
