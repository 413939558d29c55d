package control

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"syscall"
	"time"

	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/base/sockpath"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/wire/hook"
)

// replyTime is for a host that has taken the connection, and needs no person.
const replyTime = 20 * time.Second

// ErrNoHost means that nothing listens.
var ErrNoHost = errors.New("no host runs on this machine; start one with `reins up` or `reins host`")

// exchange sends a request about a process, and returns the connection with the reply. No patience means no limit.
func exchange(
	ctx context.Context, dir home.Dir, p proc.ID, request hook.Request, from From, patience time.Duration,
) (_ net.Conn, reply []byte, err error) {
	defer func() {
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) {
			err = ErrNoHost
		}
	}()
	key, err := LoadKey(dir)
	if err != nil {
		return nil, nil, err
	}
	request.Token = key.Token(p)
	if request.From, err = json.Marshal(from); err != nil {
		return nil, nil, err
	}
	line, err := hook.Encode(request)
	if err != nil {
		return nil, nil, err
	}
	short, done, err := sockpath.Short(socketPath(dir))
	if err != nil {
		return nil, nil, err
	}
	conn, err := net.DialTimeout("unix", short, replyTime)
	done()
	if err != nil {
		return nil, nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if patience > 0 {
		_ = conn.SetDeadline(time.Now().Add(patience))
	}
	if _, err = conn.Write(line); err == nil {
		reply, err = bufio.NewReader(conn).ReadBytes('\n')
	}
	if err != nil {
		_ = conn.Close()
		return nil, nil, fmt.Errorf("%w: %w", errCut, err)
	}
	return conn, reply, nil
}

var errCut = errors.New("the host did not answer")

// Do has the host carry out an operation on a process's session, and returns that session's id.
func Do(dir home.Dir, op string, p proc.ID, from From) (string, error) {
	conn, reply, err := exchange(context.Background(), dir, p, hook.Request{Op: op}, from, replyTime)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	var result hook.Result
	if err := json.Unmarshal(reply, &result); err != nil {
		return "", fmt.Errorf("read the host's answer: %w", err)
	}
	if !result.OK {
		return "", errors.New(result.Error)
	}
	return result.SessionID, nil
}
