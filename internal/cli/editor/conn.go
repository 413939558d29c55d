package editor

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"sync"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/jsonlimit"
)

// maxLineBytes holds all of a prompt's attachments in base64. The ACP SDK's
// connection is not used because it closes on a line of 10 MiB.
const maxLineBytes = 32 << 20

type object = map[string]any

// frame is a JSON-RPC request, notification or response.
type frame struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
	Result json.RawMessage `json:"result"`
	Error  *rpcError       `json:"error"`
}

type rpcError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
	Data    any    `json:"data,omitempty"`
}

func (e *rpcError) Error() string { return e.Message }

const (
	codeParse         = -32700
	codeBadRequest    = -32600
	codeUnknownMethod = -32601
	codeBadParams     = -32602
	codeInternal      = -32603
	codeNotFound      = -32002
)

func rpcErrorf(code int, format string, args ...any) error {
	return &rpcError{Code: code, Message: fmt.Sprintf(format, args...)}
}

// conn is the editor's end of stdio. A write blocks while the editor does not read.
type conn struct {
	writeMu sync.Mutex
	out     io.Writer
	broken  context.CancelCauseFunc

	mu      sync.Mutex
	lastID  int
	waiting map[string]chan frame
}

// read passes on requests and notifications until the input ends.
func (c *conn) read(in io.Reader, handle func(frame)) error {
	r := bufio.NewReaderSize(in, 64<<10)
	for {
		line, over, err := readLine(r)
		line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
		var f frame
		switch {
		case over:
			c.respond(idAtStart(line), nil,
				rpcErrorf(codeBadRequest, "This message is over reins' limit of %d MiB. Attach less.", maxLineBytes>>20))
		case len(line) == 0:
		case jsonlimit.Request.Check(line) != nil:
			c.respond(idAtStart(line), nil, rpcErrorf(codeBadRequest, "This message is too intricate: %v.", jsonlimit.Request.Check(line)))
		case json.Unmarshal(line, &f) != nil:
			c.respond(idAtStart(line), nil, rpcErrorf(codeParse, "reins acp reads JSON-RPC, one object a line, and this line is not that."))
		case f.Method != "":
			handle(f)
		default:
			c.deliver(f)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("read from the editor: %w", err)
		}
	}
}

// readLine keeps only the start of a line that is over the limit.
func readLine(r *bufio.Reader) (line []byte, over bool, err error) {
	for {
		part, err := r.ReadSlice('\n')
		over = over || len(line)+len(part) > maxLineBytes
		if !over {
			line = append(line, part...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, over, err
		}
	}
}

// idAtStart finds the id of a request that cannot be parsed. Without a response to that id, the editor would wait for ever.
func idAtStart(line []byte) json.RawMessage {
	start := regexp.MustCompile(`^\{(?:\s*"(?:jsonrpc|method)":\s*"[^"]*",)*\s*"id":\s*(0|[1-9]\d*|"[\w-]+"),\s*"(?:jsonrpc|method|params)"`)
	if m := start.FindSubmatch(line[:min(len(line), 500)]); m != nil {
		return m[1]
	}
	return nil
}

func (c *conn) deliver(f frame) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if reply, ok := c.waiting[string(f.ID)]; ok {
		delete(c.waiting, string(f.ID))
		reply <- f
	}
}

func (c *conn) write(message object) {
	message["jsonrpc"] = "2.0"
	c.writeMu.Lock()
	defer c.writeMu.Unlock()
	enc := json.NewEncoder(c.out)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(message); err != nil {
		c.broken(fmt.Errorf("write to the editor: %w", err))
	}
}

func (c *conn) notify(method string, params object) {
	c.write(object{"method": method, "params": params})
}

func (c *conn) respond(id json.RawMessage, result object, err error) {
	if err == nil {
		c.write(object{"id": id, "result": result})
		return
	}
	refusal := &rpcError{Code: codeInternal, Message: err.Error()}
	if own, ok := errors.AsType[*rpcError](err); ok {
		refusal = own
	} else if problem, ok := errors.AsType[*api.Problem](err); ok {
		refusal.Data = object{"code": problem.Code}
		if problem.Code == api.CodeNotFound {
			refusal.Code = codeNotFound
		}
	} else if hubAway(err) {
		refusal.Message += ". Is it running? Start it with `reins up`."
	}
	c.write(object{"id": id, "error": refusal})
}

// call asks the editor, and withdraws the request if ctx ends first.
func (c *conn) call(ctx context.Context, method string, params object, result any) error {
	reply := make(chan frame, 1)
	c.mu.Lock()
	c.lastID++
	id := json.RawMessage(strconv.Itoa(c.lastID))
	c.waiting[string(id)] = reply
	c.mu.Unlock()
	c.write(object{"id": id, "method": method, "params": params})
	select {
	case f := <-reply:
		if f.Error != nil {
			return f.Error
		}
		return json.Unmarshal(f.Result, result)
	case <-ctx.Done():
		c.deliver(frame{ID: id})
		c.notify("$/cancel_request", object{"requestId": id})
		return ctx.Err()
	}
}
