package keeper

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/reins/reins/internal/testkit"
)

func same[T any](tb testing.TB, got, want T) {
	tb.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		tb.Fatalf("(-want +got):\n%s", diff)
	}
}

func show(item Item) string {
	switch {
	case item.Cut:
		return "cut " + string(item.Data)
	case item.Kind == Line:
		return "line " + string(item.Data)
	case item.Kind == Stderr:
		return "stderr " + string(item.Data)
	case item.Kind == Stdin:
		return fmt.Sprint("stdin ", item.ID)
	case item.Kind == Stop:
		return "stop"
	}
	return "exit " + string(testkit.Must(json.Marshal(item.Exit)))
}

// readAll returns the items after at, and the cursor after each.
func readAll(dir string, at Cursor, maxLine int) (items []string, cursors []Cursor, err error) {
	r, err := OpenReader(dir, at)
	if err != nil {
		return nil, nil, err
	}
	defer r.Close()
	r.maxLine = maxLine
	for {
		item, ok, err := r.Next()
		if !ok {
			return items, cursors, err
		}
		items, cursors = append(items, show(item)), append(cursors, r.Cursor())
	}
}

func segmentOf(records ...record) []byte {
	buf := segmentHeader(DefaultJournalCap)
	for _, rec := range records {
		buf = appendRecord(buf, int64(len(buf)), rec.kind, rec.data)
	}
	return buf
}

func writeSegment(tb testing.TB, dir string, content []byte) {
	tb.Helper()
	testkit.Check(tb, os.WriteFile(filepath.Join(dir, segmentName(0)), content, 0o600))
}

var (
	sample = segmentOf(
		record{recordStdout, []byte("one\ntw")},
		record{recordStderr, []byte("oops")},
		record{recordStdin, binary.BigEndian.AppendUint64(nil, 1)},
		record{recordStdout, []byte("o\n\nthree")},
		record{recordExit, []byte(`{"code":3}`)},
	)
	sampleItems = []string{"line one", "stderr oops", "stdin 1", "line two", "line ", "line three", `exit {"code":3}`}
)

// The fixture is what a version-1 keeper and host left on disk. It never changes.
func TestReader_Version1(t *testing.T) {
	want := []string{
		"stdin 1", `line {"type":"system"}`, "stderr warning\n", "stdin 2", "line split across segments",
		"line ", "line nul \x00 and \xff\r", "line no newline", `exit {"code":-1,"signal":"SIGTERM","stopped":true}`,
	}
	var stored []Cursor
	testkit.Check(t, json.Unmarshal(testkit.Must(os.ReadFile("testdata/v1/cursors.json")), &stored))
	same(t, len(stored), len(want))
	for i, at := range append([]Cursor{{}}, stored...) {
		got, _, err := readAll("testdata/v1", at, MaxLine)
		testkit.Check(t, err)
		same(t, strings.Join(got, "|"), strings.Join(want[i:], "|"))
	}
}

// A reader that is reopened and trimmed behind at random, on a journal that is
// still growing, sees what a plain model of the streams does.
func TestReader_ResumesAnywhere(t *testing.T) {
	const maxLine = 12
	for seed := range uint64(150) {
		rng := rand.New(rand.NewPCG(seed, 0))
		dir := t.TempDir()
		j := testkit.Must(createJournal(dir, minJournalCap, func() {}))
		j.segmentSize = 150
		var got, want []string
		var line []byte
		open := func(at Cursor) *Reader {
			var stored Cursor
			testkit.Check(t, json.Unmarshal(testkit.Must(json.Marshal(at)), &stored))
			j.trim(stored.Segment)
			r := testkit.Must(OpenReader(dir, stored))
			r.maxLine = maxLine
			same(t, r.Cursor(), at)
			return r
		}
		r := open(Cursor{})
		read := func() bool {
			item, ok, err := r.Next()
			testkit.Check(t, err)
			if ok {
				got = append(got, show(item))
			}
			if rng.IntN(2) == 0 {
				testkit.Check(t, r.Close())
				r = open(r.Cursor())
			}
			return ok
		}
		for i := range uint64(60) {
			switch rng.IntN(6) {
			case 0:
				testkit.Check(t, j.append(recordStderr, fmt.Append(nil, i)))
				want = append(want, fmt.Sprint("stderr ", i))
			case 1:
				testkit.Check(t, j.append(recordStdin, binary.BigEndian.AppendUint64(nil, i+1)))
				want = append(want, fmt.Sprint("stdin ", i+1))
			default:
				data := make([]byte, 1+rng.IntN(20))
				for k := range data {
					data[k] = "abcdefgh\n"[rng.IntN(9)]
					if data[k] == '\n' {
						if len(line) <= maxLine {
							want = append(want, "line "+string(line))
						}
						line = nil
					} else if line = append(line, data[k]); len(line) == maxLine+1 {
						want = append(want, "cut "+string(line[:maxLine]))
					}
				}
				testkit.Check(t, j.append(recordStdout, data))
			}
			for range rng.IntN(4) {
				read()
			}
		}
		testkit.Check(t, j.append(recordExit, []byte("{}")))
		if len(line) > 0 && len(line) <= maxLine {
			want = append(want, "line "+string(line))
		}
		for read() {
		}
		testkit.Check(t, r.Close())
		if diff := cmp.Diff(append(want, `exit {"code":0}`), got); diff != "" {
			t.Fatalf("seed %d (-want +got):\n%s", seed, diff)
		}
	}
}

func TestReader_WaitsAtATornTail(t *testing.T) {
	dir := t.TempDir()
	r := testkit.Must(OpenReader(dir, Cursor{}))
	defer r.Close()
	var got []string
	for n := range len(sample) + 1 {
		writeSegment(t, dir, sample[:n])
		for {
			item, ok, err := r.Next()
			testkit.Check(t, err)
			if !ok {
				break
			}
			got = append(got, show(item))
		}
	}
	same(t, got, sampleItems)
}

func TestReader_ZerosAreATornTail(t *testing.T) {
	dir := t.TempDir()
	writeSegment(t, dir, append(segmentOf(record{recordStdout, []byte("a\n")}), make([]byte, 100_000)...))
	got, _, err := readAll(dir, Cursor{}, MaxLine)
	testkit.Check(t, err)
	same(t, got, []string{"line a"})
}

func TestReader_NamesDamageToAnyByte(t *testing.T) {
	dir := t.TempDir()
	for i := range sample {
		damaged := bytes.Clone(sample)
		damaged[i] ^= 0x10
		writeSegment(t, dir, damaged)
		want := ErrCorrupt
		if i == len(journalMagic) {
			want = ErrJournalVersion
		}
		got, _, err := readAll(dir, Cursor{}, MaxLine)
		if !errors.Is(err, want) || !slices.Equal(got, sampleItems[:len(got)]) {
			t.Errorf("byte %d: got %q, %v; want sound items, then %v", i, got, err, want)
		}
	}
}

func TestReader_NamesAMissingSegment(t *testing.T) {
	for _, name := range testkit.Must(filepath.Glob("testdata/v1/" + segmentPrefix + "*")) {
		dir := t.TempDir()
		testkit.Check(t, os.CopyFS(dir, os.DirFS("testdata/v1")))
		testkit.Check(t, os.Remove(filepath.Join(dir, filepath.Base(name))))
		if _, _, err := readAll(dir, Cursor{}, MaxLine); !errors.Is(err, ErrCorrupt) {
			t.Errorf("without %s: got %v, want ErrCorrupt", name, err)
		}
	}
}

func TestReader_NamesAWrongCursor(t *testing.T) {
	dir := t.TempDir()
	writeSegment(t, dir, sample)
	for _, at := range []Cursor{{Record: -1}, {Record: 21}, {Record: 20, Offset: 99}, {Segment: 5, Record: 25}} {
		if _, _, err := readAll(dir, at, MaxLine); !errors.Is(err, ErrCorrupt) {
			t.Errorf("%+v: got %v, want ErrCorrupt", at, err)
		}
	}
}

// FuzzJournal reads its input as a raw segment, and as records to be framed,
// since no mutation gets past a checksum.
func FuzzJournal(f *testing.F) {
	f.Add(sample)
	f.Add([]byte("oa\nb|eerr|i12345678|ocdefghijklm|on\n\nz|x{}"))
	f.Add([]byte("oa|n|o|?"))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, input []byte) {
		var records []record
		for part := range bytes.SplitSeq(input[:min(len(input), 512)], []byte("|")) {
			if len(part) > 0 {
				records = append(records, record{part[0], part[1:]})
			}
		}
		for _, content := range [][]byte{input, segmentOf(records...)} {
			writeSegment(t, dir, content)
			items, cursors, err := readAll(dir, Cursor{}, 8)
			if err != nil && !errors.Is(err, ErrCorrupt) && !errors.Is(err, ErrJournalVersion) {
				t.Fatalf("unnamed error: %v", err)
			}
			for i, at := range cursors {
				if rest, _, _ := readAll(dir, at, 8); !slices.Equal(rest, items[i+1:]) {
					t.Fatalf("from %+v: got %q, want %q", at, rest, items[i+1:])
				}
			}
		}
	})
}
