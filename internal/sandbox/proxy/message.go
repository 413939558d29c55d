package proxy

import (
	"bufio"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// Package net/http would respell, reorder and add headers, which a test of a server in the sandbox could see. So messages are kept as lines.

const (
	maxHeadBytes      = 64 << 10
	maxChunkLineBytes = 4 << 10

	chunked = -2 // in place of a body's length, like untilEOF
)

var (
	errLongHead  = &refusal{http.StatusRequestHeaderFieldsTooLarge, fmt.Sprintf("A message's headers may have %d KiB at most.", maxHeadBytes>>10)}
	errBadLine   = badRequest("A line has a stray carriage return or NUL.")
	errBadLength = badRequest("The length of the body is not clear.")
)

// head is the first line of a request or a response, and its header lines as they were sent.
type head struct {
	start  string
	fields []string
}

// readLine returns a line without its end, and takes its length off left.
func readLine(in *bufio.Reader, left *int) (string, error) {
	var line []byte
	for {
		part, err := in.ReadSlice('\n')
		if *left -= len(part); *left < 0 {
			return "", errLongHead
		}
		line = append(line, part...)
		if err == nil {
			break
		} else if !errors.Is(err, bufio.ErrBufferFull) {
			return "", err
		}
	}
	text := strings.TrimSuffix(string(line[:len(line)-1]), "\r")
	if strings.ContainsAny(text, "\r\x00") {
		return "", errBadLine
	}
	return text, nil
}

func readHead(in *bufio.Reader) (h head, err error) {
	left := maxHeadBytes
	for h.start == "" { // some clients end a body with a spare line
		if h.start, err = readLine(in, &left); err != nil {
			return h, err
		}
	}
	h.fields, err = readFields(in, &left)
	return h, err
}

func readFields(in *bufio.Reader, left *int) (fields []string, err error) {
	const overhead = 16 // of keeping a line, however short it is
	for {
		line, err := readLine(in, left)
		if err != nil || line == "" {
			return fields, err
		}
		fields, *left = append(fields, line), *left-overhead
	}
}

func (h head) String() string {
	return strings.Join(slices.Concat([]string{h.start}, h.fields, []string{"\r\n"}), "\r\n")
}

func named(field, name string) bool {
	own, _, _ := strings.Cut(field, ":")
	return strings.EqualFold(own, name)
}

// values returns the items of all fields with a name, in lower case.
func (h head) values(name string) (items []string) {
	for _, field := range h.fields {
		if named(field, name) {
			_, list, _ := strings.Cut(field, ":")
			for item := range strings.SplitSeq(list, ",") {
				items = append(items, strings.ToLower(strings.Trim(item, " \t")))
			}
		}
	}
	return items
}

// without returns the fields that have none of these names.
func (h head) without(names ...string) []string {
	return slices.DeleteFunc(slices.Clone(h.fields), func(field string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return named(field, name) })
	})
}

// keepsAlive reports whether a message of this version leaves its connection open.
func (h head) keepsAlive(version string) bool {
	options := h.values("Connection")
	return !slices.Contains(options, "close") && (version == "HTTP/1.1" || slices.Contains(options, "keep-alive"))
}

// bodyLength returns a number of bytes, chunked, or untilEOF if the head does not say. It refuses what two readers could take in two ways.
func (h head) bodyLength() (int64, error) {
	codings, lengths := h.values("Transfer-Encoding"), slices.Compact(h.values("Content-Length"))
	switch {
	case codings == nil && lengths == nil:
		return untilEOF, nil
	case codings == nil && len(lengths) == 1:
		if n, err := strconv.ParseUint(lengths[0], 10, 63); err == nil {
			return int64(n), nil
		}
	case lengths == nil && slices.Index(codings, "chunked") == len(codings)-1:
		return chunked, nil
	}
	return untilEOF, errBadLength
}

// relayBody passes on one body, and nothing that follows it.
func (p *peer) relayBody(to *peer, length int64) error {
	if length != chunked {
		return p.relay(to, length)
	}
	for {
		left := maxChunkLineBytes
		line, err := readLine(p.in, &left)
		if err != nil {
			return err
		}
		digits, _, _ := strings.Cut(line, ";")
		size, err := strconv.ParseUint(strings.TrimRight(digits, " \t"), 16, 63)
		if err != nil {
			return errBadLength
		}
		if size == 0 {
			trailers, err := readFields(p.in, new(maxHeadBytes))
			if err != nil {
				return err
			}
			return to.write(head{line, trailers}.String())
		}
		if err := p.relayChunk(to, line, int64(size)); err != nil {
			return err
		}
	}
}

func (p *peer) relayChunk(to *peer, line string, size int64) error {
	if err := to.write(line + "\r\n"); err != nil {
		return err
	}
	if err := p.relay(to, size); err != nil {
		return err
	}
	if rest, err := readLine(p.in, new(len("\r\n"))); err != nil || rest != "" {
		return errBadLength
	}
	return to.write("\r\n")
}
