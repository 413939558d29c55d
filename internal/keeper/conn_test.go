//go:build linux || darwin

package keeper

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/reins/reins/internal/testkit"
)

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

func TestConn_Conversation(t *testing.T) {
	dir := newDir(t, strings.Repeat("long", 50))
	testkit.Check(t, Start(testExe, dir, sh(`read x; echo "got $x"; read x; echo "$x" >&2; read x; printf bye; exit 3`)))
	r, watcher := adopt(t, dir, Cursor{}), adopt(t, dir, Cursor{})
	testkit.Check(t, r.conn.Write(1, []byte("a\n")))
	r.expect("stdin 1", "line got a")
	watcher.expect("stdin 1", "line got a")

	testkit.Check(t, r.conn.Close())
	r = adopt(t, dir, r.reader.Cursor())
	testkit.Check(t, r.conn.Write(1, []byte("again\n")))
	testkit.Check(t, r.conn.Write(5, []byte("b\n")))
	r.expect("stdin 5", "stderr b\n")
	testkit.Check(t, r.conn.Write(4, []byte("late\n")))
	testkit.Check(t, r.conn.Write(6, []byte("\n")))
	r.expect("stdin 6", "line bye", `exit {"code":3}`)

	var err error
	for err == nil {
		err = r.conn.Wait()
	}
	is(t, err, ErrGone)
	is(t, r.conn.Write(7, nil), ErrGone)
	is(t, r.conn.Stop(), ErrGone)
	testkit.Check(t, r.conn.Trim(r.reader.Cursor())) // nothing to trim, so nothing is sent
	_, err = Dial(t.Context(), dir)
	is(t, err, ErrGone)
}

// These bytes are what a version-1 host sends and expects. They never change.
func TestProtocol_Version1(t *testing.T) {
	r := start(t, sh("exec cat"))
	t.Chdir(r.dir)
	sock := testkit.Must(net.Dial("unix", "sock"))
	defer sock.Close()
	greeting := make([]byte, 8)
	testkit.Must(io.ReadFull(sock, greeting))
	same(t, string(greeting), "reinskp\x01")
	testkit.Must(io.WriteString(sock, "?\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02sw"+
		"t\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"+
		"w\x00\x00\x00\x00\x00\x00\x01\x02\x00\x00\x00\x03hi\n"))
	r.expect("stdin 258", "line hi")
	testkit.Must(sock.Read(greeting)) // a wake-up
	testkit.Must(io.WriteString(sock, "s\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"))
	same(t, r.exit(), Status{Code: -1, Signal: "SIGTERM", Stopped: true})
}

func TestDial_NamesAnUnknownVersion(t *testing.T) {
	t.Chdir(t.TempDir())
	lock := testkit.Must(os.Create(lockFile))
	defer closeAll(lock)
	testkit.Check(t, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))
	listener := testkit.Must(net.Listen("unix", socketFile))
	defer listener.Close()
	var wg sync.WaitGroup
	defer wg.Wait()
	wg.Go(func() {
		sock := testkit.Must(listener.Accept())
		defer sock.Close()
		testkit.Must(io.WriteString(sock, "reinskp\x02"))
	})
	_, err := Dial(patient(t), ".")
	is(t, err, ErrProtocolVersion)
}

func TestWait_EndsOnClose(t *testing.T) {
	r := start(t, sh("read x"))
	testkit.Check(t, r.conn.Wait())
	done := make(chan error)
	go func() { done <- r.conn.Wait() }()
	testkit.Check(t, r.conn.Close())
	is(t, <-done, net.ErrClosed)
	same(t, Alive(r.dir), true)
}

func TestWrite_HalfSentHasNoEffect(t *testing.T) {
	r := start(t, sh("exec cat"))
	for _, length := range []int{100, 1 << 20} {
		killed := testkit.Must(Dial(patient(t), r.dir))
		testkit.Must(killed.sock.Write(append(frame{kind: frameWrite, number: 1, length: length}.appendTo(nil), "half\n"...)))
		testkit.Check(t, killed.sock.(*net.UnixConn).CloseWrite())
		testkit.Must(io.ReadAll(killed.sock)) // the keeper has dealt with it
		testkit.Check(t, killed.Close())
	}
	testkit.Check(t, r.conn.Write(1, []byte("whole\n")))
	r.expect("stdin 1", "line whole")
	same(t, r.onDisk("half"), false)
}

func TestWrite_KeepsOrderAcrossMemoryAndSpool(t *testing.T) {
	r := start(t, sh("exec cat"))
	var want []string
	for id := range 200 {
		want = append(want, fmt.Sprint(id, strings.Repeat("x", id%7*id%5*30_000)))
		testkit.Check(t, r.conn.Write(uint64(id+1), []byte(want[id]+"\n")))
	}
	for len(want) > 0 {
		if item := r.next(); item.Kind == Line {
			if string(item.Data) != want[0] {
				t.Fatalf("got %.20q, want %.20q", item.Data, want[0])
			}
			want = want[1:]
		}
	}
}

func TestWrite_DeafAgentBlocksNothing(t *testing.T) {
	spec := sh("exec yes")
	spec.JournalCap = minJournalCap
	r := start(t, spec)
	big := make([]byte, MaxWrite+1)
	is(t, r.conn.Write(1, big), ErrTooLarge)
	testkit.Check(t, r.conn.Write(1, big[:MaxWrite]))
	testkit.Check(t, r.conn.Write(2, []byte("never\n")))
	var begun []uint64
	for lines := 0; lines < 2*minJournalCap; {
		if item := r.next(); item.Kind == Stdin {
			begun = append(begun, item.ID)
		} else if begun != nil {
			lines++
		}
	}
	testkit.Check(t, r.conn.Stop())
	item := r.next()
	for item.Kind == Line || item.Kind == Stop {
		item = r.next()
	}
	same(t, show(item), `exit {"code":-1,"signal":"SIGTERM","stopped":true}`)
	same(t, begun, []uint64{1})
	testkit.Check(t, End(patient(t), r.dir))
	same(t, len(testkit.Must(filepath.Glob(filepath.Join(r.dir, spoolPrefix+"*")))), 0)
}

func TestCap_BlocksTheAgentAndLosesNothing(t *testing.T) {
	const lines = 300_000
	spec := sh(fmt.Sprintf(`awk 'BEGIN { for (i = 0; i < %d; i++) print i }'`, lines))
	spec.JournalCap = minJournalCap
	r := start(t, spec)
	testkit.Eventually(t, "the journal is full", func() bool { return r.journalSize() >= minJournalCap })
	for i := range lines {
		if got := string(r.next().Data); got != strconv.Itoa(i) {
			t.Fatalf("got line %q, want %d", got, i)
		}
		// At the end the pipe is drained past the cap.
		if i%10_000 == 0 && r.journalSize() > 2*minJournalCap {
			t.Fatalf("the journal has grown to %d", r.journalSize())
		}
	}
	r.expect(`exit {"code":0}`)
}

func TestCap_StopWorksWhenFull(t *testing.T) {
	spec := sh(`trap "" TERM; exec yes`)
	spec.JournalCap, spec.Grace = minJournalCap, shortGrace
	r := start(t, spec)
	testkit.Eventually(t, "the journal is full", func() bool { return r.journalSize() >= minJournalCap })
	testkit.Check(t, End(patient(t), r.dir))
	if size := r.journalSize(); size > minJournalCap+stopRoom+maxDrain {
		t.Errorf("the journal has grown to %d", size)
	}
	same(t, r.exit(), Status{Code: -1, Signal: "SIGKILL", Stopped: true})
}

func TestCap_UnfinishedLineCannotDeadlock(t *testing.T) {
	spec := sh(`printf begun; read x; head -c 2000000 /dev/zero >&2; head -c 2000000 /dev/zero; echo; echo next`)
	spec.JournalCap = minJournalCap
	r := start(t, spec)
	testkit.Eventually(t, "the line has begun", func() bool { return r.onDisk("begun") })
	testkit.Check(t, r.conn.Write(1, []byte("\n")))
	var lines []string
	stderr := 0
	for item := r.next(); item.Kind != Exit; item = r.next() {
		if item.Kind == Line {
			lines = append(lines, show(item))
		} else {
			stderr += len(item.Data)
		}
	}
	same(t, lines, []string{"cut begun", "line next"})
	same(t, stderr, 2000000)
}

func TestLines_AtAndPastMaxLine(t *testing.T) {
	r := start(t, sh(fmt.Sprintf(`head -c %d /dev/zero; echo; head -c %d /dev/zero; echo; echo next`, MaxLine, DefaultJournalCap+MaxLine)))
	for _, cut := range []bool{false, true} {
		item := r.next()
		if len(item.Data) != MaxLine || bytes.Count(item.Data, []byte{0}) != MaxLine || item.Cut != cut {
			t.Fatalf("got %d bytes, cut %t; want MaxLine zeros, cut %t", len(item.Data), item.Cut, cut)
		}
	}
	r.expect("line next", `exit {"code":0}`)
	if held := cap(r.reader.line); held > keepLine {
		t.Errorf("the reader still holds %d bytes", held)
	}
}
