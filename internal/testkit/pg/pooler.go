package pg

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/reins/reins/internal/testkit"
)

// Pooler starts a real PgBouncer before the server, with some lines of settings, and returns the URL of a database through it.
func (s *Server) Pooler(t *testing.T, settings string) string {
	t.Helper()
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		if program, err = exec.LookPath("/usr/sbin/pgbouncer"); err != nil {
			testkit.Missing(t, "PgBouncer")
		}
	}
	addr := testkit.Must(testkit.ClaimAddr())
	_, port, _ := net.SplitHostPort(addr)
	_, serverPort, _ := net.SplitHostPort(s.Addr)
	users, config := filepath.Join(s.dir, "users-"+port), filepath.Join(s.dir, "pgbouncer-"+port+".ini")
	testkit.Check(t, os.WriteFile(users, fmt.Appendf(nil, "%q %q\n", "reins", Password), 0o644))
	testkit.Check(t, os.WriteFile(config, fmt.Appendf(nil, `[databases]
postgres = host=127.0.0.1 port=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = plain
auth_file = %s
%s
`, serverPort, port, users, settings), 0o644))

	// It ends when the pipe closes, so also with a test that is killed.
	cmd := s.command("/bin/sh", "-c", `"$1" "$2" & cat; kill -KILL $!; wait`, "sh", program, config)
	leash := testkit.Must(cmd.StdinPipe())
	testkit.Check(t, cmd.Start())
	t.Cleanup(func() {
		_ = leash.Close()
		_ = cmd.Wait() // it was killed
	})
	url := "postgres://reins:" + Password + "@" + addr + "/postgres?sslmode=disable"
	testkit.Eventually(t, "PgBouncer to listen", func() bool { return Exec(url, "SELECT 1") == nil })
	return url
}
