package sqldb_test

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/reins/reins/internal/base/sqldb"
	"github.com/reins/reins/internal/testkit"
)

func TestOpen_KeepsItsLockWhenTheProcessReadsTheFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	db := testkit.Must(sqldb.Open(path, newer))
	defer db.Close()
	testkit.Must(os.ReadFile(path))
	file := testkit.Must(os.Open(path))
	defer file.Close()
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	testkit.Check(t, unix.FcntlFlock(file.Fd(), unix.F_OFD_GETLK, &lock))
	testkit.Same(t, "the lock that another process would meet", lock.Type, unix.F_RDLCK)
}
