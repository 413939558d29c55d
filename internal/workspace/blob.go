package workspace

import (
	"bytes"
	"crypto/sha1" //nolint:gosec // git names its objects so
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"strings"
)

// blobID returns the id under which git stores content of that size, in a repository whose ids have that length.
func blobID(length int, content io.Reader, size int64) (string, error) {
	sum := sha256.New()
	if length == 2*sha1.Size {
		sum = sha1.New() //nolint:gosec // as above
	}
	_, err := io.Copy(sum, io.MultiReader(strings.NewReader(blobHeader(size)), content))
	return hex.EncodeToString(sum.Sum(nil)), err
}

func blobHeader(size int64) string { return fmt.Sprintf("blob %d\x00", size) }

// isBlob reports whether content, of that size, is what git stores under id.
func isBlob(id string, content io.Reader, size int64) bool {
	found, err := blobID(len(id), content, size)
	return err == nil && found == id
}

func isTextBlob(id, text string) bool {
	return isBlob(id, strings.NewReader(text), int64(len(text)))
}

// readsAs reports whether name is a regular file whose content passes a test.
func readsAs(root *os.Root, name string, test func(content io.Reader, size int64) bool) bool {
	info, err := root.Lstat(name)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	f, err := openIn(root, name, 0)
	if err != nil {
		return false
	}
	defer f.Close()
	return test(io.LimitReader(f, info.Size()+1), info.Size())
}

// isAsStored reports whether a file has just the bytes of a blob.
func isAsStored(root *os.Root, name, id string) bool {
	return readsAs(root, name, func(content io.Reader, size int64) bool { return isBlob(id, content, size) })
}

// heldFile is one that git says it can bring back.
type heldFile struct {
	path, id string // without an id, it is git's own
	inLFS    bool
}

// isAt reports whether name has nothing but what git holds. Git's own answer rests on a file's size and time, and on the filters of the day.
func (h heldFile) isAt(root *os.Root, name string) bool {
	if target, err := root.Readlink(name); err == nil {
		return isTextBlob(h.id, target)
	}
	inLFS := func(content io.Reader, size int64) bool {
		sum := sha256.New()
		_, err := io.Copy(sum, content)
		return err == nil && isTextBlob(h.id, fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%x\nsize %d\n", sum.Sum(nil), size))
	}
	withCRLF := func(content io.Reader, size int64) bool {
		text, err := io.ReadAll(io.LimitReader(content, MaxDiffedBytes))
		return err == nil && int64(len(text)) == size && isTextBlob(h.id, string(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))))
	}
	return h.inLFS && readsAs(root, name, inLFS) || isAsStored(root, name, h.id) || readsAs(root, name, withCRLF)
}
