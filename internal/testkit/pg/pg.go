// Package pg gives tests a real PostgreSQL of their own, on loopback. It is
// stopped and removed when the process that started it ends, however that ends.
package pg

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/reins/reins/internal/testkit"
)

// Password is that of every server's user.
const Password = "dummy-password"

// ErrMissing says that no server is installed.
var ErrMissing = errors.New("PostgreSQL is not installed")

// Server is a running one.
type Server struct {
	Addr string

	bin, dir  string
	synced    bool
	user      *syscall.Credential
	databases atomic.Int64
	janitor   *exec.Cmd
	leash     io.Closer // the janitor cleans up once this is closed
}

// New starts a server in a new folder inside parent, which all users must be able to enter. The caller closes it.
func New(parent string) (*Server, error) { return start(parent, true) }

func start(parent string, synced bool) (s *Server, err error) {
	s = &Server{synced: synced}
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	initdb, err := exec.LookPath("initdb")
	if err != nil && len(debian) == 0 {
		return nil, ErrMissing
	} else if err != nil {
		initdb = slices.Max(debian)
	}
	s.bin = filepath.Dir(initdb)
	if s.Addr, err = testkit.ClaimAddr(); err != nil {
		return nil, err
	}
	if s.dir, err = os.MkdirTemp(parent, "reins-pg"); err != nil {
		return nil, err
	}
	if err := errors.Join(s.own(), s.watch()); err != nil {
		return nil, errors.Join(err, os.RemoveAll(s.dir))
	}
	password := filepath.Join(s.dir, "password")
	if err = os.WriteFile(password, []byte(Password), 0o644); err == nil {
		err = s.run("initdb", "--username=reins", "--auth=password", "--pwfile="+password, "--encoding=UTF8", "--locale=C", "--no-sync")
	}
	if err == nil {
		err = s.Resume()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// own hands the folder to another user if we are root, as whom PostgreSQL will not run.
func (s *Server) own() error {
	if os.Geteuid() != 0 {
		return nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return err
	}
	uid, _ := strconv.Atoi(nobody.Uid)
	gid, _ := strconv.Atoi(nobody.Gid)
	s.user = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	return os.Chown(s.dir, uid, gid)
}

func (s *Server) watch() (err error) {
	s.janitor = s.command("/bin/sh", "-c", `cat; "$1/pg_ctl" stop --mode=immediate; rm -rf "$2"`, "sh", s.bin, s.dir)
	if s.leash, err = s.janitor.StdinPipe(); err != nil {
		return err
	}
	return s.janitor.Start()
}

func (s *Server) command(path string, args ...string) *exec.Cmd {
	cmd := exec.Command(path, args...)
	cmd.Dir, cmd.Env = s.dir, []string{"HOME=" + s.dir, "PATH=/usr/bin:/bin", "PGDATA=" + filepath.Join(s.dir, "data")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: s.user, Setsid: true}
	return cmd
}

func (s *Server) run(program string, args ...string) error {
	if out, err := s.command(filepath.Join(s.bin, program), args...).CombinedOutput(); err != nil {
		log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
		return fmt.Errorf("%s: %w\n%s%s", program, err, out, log[max(0, len(log)-2000):])
	}
	return nil
}

// Resume starts the server, and returns once it takes connections.
func (s *Server) Resume() error {
	_, port, _ := net.SplitHostPort(s.Addr)
	return s.run("pg_ctl", "start", "--log", filepath.Join(s.dir, "log"), "--options",
		"-p "+port+" -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c max_connections=300 -c shared_buffers=64MB -c fsync="+strconv.FormatBool(s.synced)+
			" -c authentication_timeout=10s") // a stop waits as long for a client that has stalled before its first word
}

// Crash ends the server with no checkpoint, so that it has to recover.
func (s *Server) Crash() error { return s.run("pg_ctl", "stop", "--mode=immediate") }

// Stop ends the server as its operator would.
func (s *Server) Stop() error { return s.run("pg_ctl", "stop", "--mode=fast") }

// Close stops and removes it.
func (s *Server) Close() {
	_ = s.leash.Close()
	_ = s.janitor.Wait() // it has no more to say than that the server was down already
}

// NewDatabase returns the URL of an empty one. It is a schema, which is made ten times as fast.
func (s *Server) NewDatabase() (string, error) {
	name := "hub" + strconv.FormatInt(s.databases.Add(1), 10)
	url := "postgres://reins:" + Password + "@" + s.Addr + "/postgres?sslmode=disable&search_path=" + name
	return url, Exec(url, "CREATE SCHEMA "+name)
}

// Exec runs statements in a database, behind the back of whoever has it open.
func Exec(url, statements string) error {
	ctx, cancel := context.WithTimeout(context.Background(), testkit.Patience)
	defer cancel()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, statements)
	return errors.Join(err, conn.Close(ctx))
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if errors.Is(err, ErrMissing) {
		testkit.Missing(tb, "PostgreSQL")
	} else if err != nil {
		tb.Fatal(err)
	}
}

// Start returns a server that the test may stop, and the URL of a database in it.
func Start(tb testing.TB) (*Server, string) {
	tb.Helper()
	s, err := New(os.TempDir())
	check(tb, err)
	tb.Cleanup(s.Close)
	url, err := s.NewDatabase()
	check(tb, err)
	return s, url
}

var shared = sync.OnceValues(func() (*Server, error) { return start(os.TempDir(), false) })

// Database returns the URL of an empty one, in a server that all tests of the process share.
func Database(tb testing.TB) string {
	tb.Helper()
	s, err := shared()
	check(tb, err)
	url, err := s.NewDatabase()
	check(tb, err)
	return url
}

// Chosen reports whether this run of the tests puts hubs on PostgreSQL: REINS_TEST_ENGINE=postgres.
func Chosen() bool { return os.Getenv("REINS_TEST_ENGINE") == "postgres" }

// Location returns that of an empty database, on the engine that this run is for.
func Location(tb testing.TB) string {
	tb.Helper()
	if Chosen() {
		return Database(tb)
	}
	return filepath.Join(tb.TempDir(), "hub.db")
}
