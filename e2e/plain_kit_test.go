package e2e_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/coder/websocket"

	"github.com/reins/reins/internal/testkit"
)

// The peers in the plain_ files know protocol 9 from its specification, and use none of reins' code for it.

// doc is a JSON object.
type doc map[string]any

// at follows a path of members and indexes, parted by dots.
func (d doc) at(path string) any {
	var v any = map[string]any(d)
	for step := range strings.SplitSeq(path, ".") {
		switch in := v.(type) {
		case map[string]any:
			v = in[step]
		case []any:
			var i int
			if _, err := fmt.Sscan(step, &i); err != nil || i >= len(in) {
				return nil
			}
			v = in[i]
		default:
			return nil
		}
	}
	return v
}

// text gives members as fmt prints them, parted by spaces.
func (d doc) text(paths ...string) string {
	var parts []string
	for _, path := range paths {
		if n, ok := d.at(path).(float64); ok {
			parts = append(parts, fmt.Sprint(int64(n)))
		} else {
			parts = append(parts, fmt.Sprint(d.at(path)))
		}
	}
	return strings.Join(parts, " ")
}

func (d doc) number(path string) int {
	n, _ := d.at(path).(float64)
	return int(n)
}

func (d doc) list(path string) (items []doc) {
	all, _ := d.at(path).([]any)
	for _, item := range all {
		members, _ := item.(map[string]any)
		items = append(items, members)
	}
	return items
}

func (d doc) String() string { return string(testkit.Must(json.Marshal(d))) }

// plainKinds gives each kind's senders, H for the host and C for the controller, and then its members.
var plainKinds = func() map[string][]string {
	kinds := map[string][]string{}
	for line := range strings.Lines(`link_hello H protocolVersion hostId capabilities cursors configuration pendingRestart protocolRange
		link_welcome C protocolVersion capabilities cursors
		link_ack C cursors
		link_ping HC nonce
		link_pong HC nonce
		link_bye HC cause
		session_new C cwd workspaceKey correlationId request gate
		session_prompt C text
		session_cancel C
		session_configure C model permissionMode thinking
		session_update H body
		session_delta H body
		bulk_request C deliveryId what fromOffset postUrl
		bulk_delivered H deliveryId byteCount sizeBytes mtimeMs
		bulk_failed H deliveryId refusal
		session_list C requestId
		session_list_result H requestId sessions liveCount provisioningCount
		transcript_list C requestId fromIndex
		transcript_list_result H requestId entries totalCount nextIndex
		transcript_tail C requestId projectSlug sessionId fromOffset needle
		transcript_tail_result H requestId found absent newOffset sizeBytes mtimeMs
		transcript_failed H requestId refusal
		workspace_list C requestId fromIndex
		workspace_list_result H requestId entries totalCount nextIndex defaultBranch refusal
		workspace_release C requestId workspaceKey path deleteBranch force
		workspace_release_result H requestId workspaceKey path directoryRemoved branchDeleted refusal
		workspace_release_bulk C requestId releases
		workspace_release_bulk_result H requestId results
		host_configure C requestId entries
		host_configure_result H requestId configuration overriddenByEnvironment pendingRestart refusal
		repository_list C requestId path
		repository_list_result H requestId entries truncated refusal
		repository_read C requestId path maxBytes
		repository_read_result H requestId text sizeBytes truncated refusal`) {
		words := strings.Fields(line)
		kinds[words[0]] = words[1:]
	}
	return kinds
}()

const plainTime = "2000-01-01T00:00:00.000Z"

// nulls returns the members, with null for each of the named that is not among them.
func nulls(members doc, names ...string) doc {
	all := doc{}
	for _, name := range names {
		all[name] = nil
	}
	maps.Copy(all, members)
	return all
}

// plainPeer is what both ends share: one socket at a time, and a record of all that came.
type plainPeer struct {
	t    *testing.T
	side string // H or C

	mu     sync.Mutex
	ws     *websocket.Conn
	closed string         // why the last socket was, by the other end
	sent   map[string]int // by key, like the next
	heard  map[string]int
	frames []doc // less repeats
	kinds  map[string]bool
}

func newPlainPeer(t *testing.T, side string) *plainPeer {
	return &plainPeer{t: t, side: side, sent: map[string]int{}, heard: map[string]int{}, kinds: map[string]bool{}}
}

func (p *plainPeer) locked(fn func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	fn()
}

// write needs mu. A socket that has gone shows as an answer that does not come.
func (p *plainPeer) write(data string) {
	if p.ws != nil {
		_ = p.ws.Write(context.Background(), websocket.MessageText, []byte(data))
	}
}

// frame needs mu. A member that is not given is null.
func (p *plainPeer) frame(key string, seq int, kind string, members doc) string {
	payload := nulls(members, plainKinds[kind][1:]...)
	payload["kind"], p.kinds[kind] = kind, true
	if key == "" {
		return doc{"frame": "control", "at": plainTime, "payload": payload}.String()
	}
	return doc{"frame": "session", "sessionId": key, "seq": seq, "at": plainTime, "payload": payload}.String()
}

// send writes a key's next frame, or without a key a control frame, and returns it.
func (p *plainPeer) send(key, kind string, members doc) (frame string) {
	p.locked(func() {
		p.sent[key]++
		frame = p.frame(key, p.sent[key], kind, members)
		p.write(frame)
	})
	return frame
}

func (p *plainPeer) sendAs(key string, seq int, kind string, members doc) {
	p.locked(func() { p.write(p.frame(key, seq, kind, members)) })
}

// listen reads a socket to its end, holds the other side to the specification, and passes on each new frame.
func (p *plainPeer) listen(ws *websocket.Conn, take func(kind string, frame doc)) {
	ws.SetReadLimit(1 << 20)
	p.locked(func() { p.ws, p.closed = ws, "" })
	for {
		_, data, err := ws.Read(context.Background())
		if err != nil {
			p.locked(func() {
				if p.ws == ws {
					p.ws, p.closed = nil, err.Error()
				}
			})
			return
		}
		var frame doc
		_ = json.Unmarshal(data, &frame) // it has no kind then
		kind, key := frame.text("payload.kind"), frame.text("sessionId")
		payload, _ := frame["payload"].(map[string]any)
		spec := plainKinds[kind]
		if len(data) > 65536 || spec == nil || spec[0] == p.side || len(payload) != len(spec) ||
			slices.ContainsFunc(spec[1:], func(name string) bool { _, ok := payload[name]; return !ok }) {
			p.t.Errorf("a frame of %d bytes is not of protocol 9, or not the other end's to send: %.500s", len(data), data)
			continue
		}
		fresh := true
		p.locked(func() {
			if last, known := p.heard[key]; frame["frame"] == "session" {
				if fresh = frame.number("seq") > last; known && frame.number("seq") > last+1 {
					p.t.Errorf("a gap after %d: %.500s", last, data)
				}
				p.heard[key] = max(last, frame.number("seq"))
			}
			if p.kinds[kind] = true; fresh {
				p.frames = append(p.frames, frame)
			}
		})
		if kind == "link_ping" {
			p.send("", "link_pong", doc{"nonce": frame.at("payload.nonce")})
		} else if fresh {
			take(kind, frame)
		}
	}
}

// all returns the frames so far in which each path, given as path=value, has that value.
func (p *plainPeer) all(filters ...string) (found []doc) {
	p.locked(func() {
		found = slices.DeleteFunc(slices.Clone(p.frames), func(frame doc) bool {
			return slices.ContainsFunc(filters, func(filter string) bool {
				path, value, _ := strings.Cut(filter, "=")
				return frame.text(path) != value
			})
		})
	})
	return found
}

// nth waits for that many such frames, and returns the last of them.
func (p *plainPeer) nth(n int, filters ...string) doc {
	p.t.Helper()
	testkit.Eventually(p.t, fmt.Sprint(n, " frames with ", filters), func() bool { return len(p.all(filters...)) >= n })
	return p.all(filters...)[n-1]
}

func (p *plainPeer) hangUp() {
	p.locked(func() {
		if p.ws != nil {
			_ = p.ws.CloseNow()
			p.ws = nil
		}
	})
}

// awaitClose returns the other end's reason.
func (p *plainPeer) awaitClose() (why string) {
	p.t.Helper()
	testkit.Eventually(p.t, "the other end to hang up", func() bool {
		p.locked(func() { why = p.closed })
		return why != ""
	})
	return why
}

// pingPong also shows that all that was sent before has been read.
func (p *plainPeer) pingPong(nonce string) {
	p.t.Helper()
	p.send("", "link_ping", doc{"nonce": nonce})
	p.nth(1, "payload.kind=link_pong", "payload.nonce="+nonce)
}

func (p *plainPeer) usedEveryKind() {
	p.t.Helper()
	testkit.Same(p.t, "the number of kinds", len(plainKinds), 34)
	p.locked(func() {
		for kind := range plainKinds {
			if !p.kinds[kind] {
				p.t.Errorf("%s was never on the wire", kind)
			}
		}
	})
}
