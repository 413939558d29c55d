package disk

import "golang.org/x/sys/windows"

// Free returns how many bytes an ordinary user may still write to the file system that holds path.
func Free(path string) (free uint64, err error) {
	name, err := windows.UTF16PtrFromString(path)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(name, &free, nil, nil)
	}
	return free, err
}
