package workspace

import "errors"

// folder cannot be opened on Windows, which has no host.
type folder struct{}

func openFolder(string, string, bool) (folder, error) { return folder{}, errors.ErrUnsupported }

func isAbsent(error) bool { return false }

func (folder) close()                                   {}
func (folder) lstat(string) (fileStat, error)           { return fileStat{}, errors.ErrUnsupported }
func (folder) read(string, bool, int64) ([]byte, error) { return nil, errors.ErrUnsupported }
func (folder) replace(string, uint32, []byte) error     { return errors.ErrUnsupported }
func (folder) remove(string) error                      { return errors.ErrUnsupported }
func (folder) removeIfEmpty(string) error               { return errors.ErrUnsupported }
