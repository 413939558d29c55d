package sqldb_test

import (
	"strings"
	"testing"

	"github.com/reins/reins/internal/base/sqldb"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/pg"
)

func TestOpen_RefusesAPoolerByTransaction(t *testing.T) {
	server, _ := pg.Start(t)
	for _, settings := range []string{
		"pool_mode = transaction",
		"pool_mode = transaction\nserver_round_robin = 1\nmin_pool_size = 5",
		"pool_mode = statement",
	} {
		url := server.Pooler(t, settings)
		for _, options := range []string{"", "&default_query_exec_mode=exec"} {
			db, err := sqldb.Open(url+options, older)
			if err == nil {
				_ = db.Close()
			}
			if err == nil || !strings.Contains(err.Error(), "pool_mode = session") {
				t.Errorf("with %q and %q: got %v", settings, options, err)
			}
		}
	}
	db := testkit.Must(sqldb.Open(server.Pooler(t, "pool_mode = session"), older))
	defer db.Close()
	testkit.Check(t, db.Write(true, insert(1)))
}
