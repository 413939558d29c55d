package api

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
)

// Client talks to one hub, and is safe for concurrent use.
//
// A refusal is a [*Problem]; a hub that does not answer is an
// [*UnreachableError]. A hub that is not running fails a call at once. When a
// connection breaks during a call, the call is repeated for some seconds, and a
// write carries an idempotency key so that it still takes effect only once.
//
// Wherever a method takes an id, any unique prefix will do.
type Client struct {
	// HTTP makes the requests. Set it before the first call, and give it no
	// Timeout: that would cut streams.
	HTTP *http.Client

	url, token string
	pageKey    atomic.Pointer[string] // set by SignIn

	pause   time.Duration // before the first retry; it doubles from there
	silence time.Duration // how long a hub may say nothing; it pings every 15 s
}

const (
	maxRetries = 7 // about 7 s in all, enough for a hub to restart
	maxPause   = 2 * time.Second

	// callTimeout leaves room for an upload on a slow link, and for an agent to list its models.
	callTimeout = 3 * time.Minute
)

// NewClient returns a client for the hub at an address such as
// "http://127.0.0.1:7433". It makes no request.
func NewClient(hubURL, token string) (*Client, error) {
	u, err := url.Parse(hubURL)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.RawQuery != "" || u.Fragment != "" {
		return nil, fmt.Errorf("%q is not a hub's address, such as http://127.0.0.1:7433", hubURL)
	}
	// A followed redirect would turn a write into a GET that seems to succeed.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{
		HTTP:    &http.Client{CheckRedirect: stay},
		url:     strings.TrimRight(hubURL, "/"),
		token:   token,
		pause:   100 * time.Millisecond,
		silence: 40 * time.Second,
	}, nil
}

// URL is the hub's address.
func (c *Client) URL() string { return c.url }

// UnreachableError says that a hub gave no answer, only part of one, or a [*Problem] with [CodeUnavailable], which is then its Err.
type UnreachableError struct {
	URL     string
	InDoubt bool // a write may have reached the hub, and taken effect
	Err     error
}

func (e *UnreachableError) Error() string {
	if e.InDoubt {
		return fmt.Sprintf("lost the hub at %s, which may have carried out the request: %v", e.URL, e.Err)
	}
	return fmt.Sprintf("cannot reach the hub at %s: %v", e.URL, e.Err)
}

func (e *UnreachableError) Unwrap() error { return e.Err }

// WriteOption changes how a write is sent.
type WriteOption func(*request)

// WithKey gives a write its idempotency key, in place of a random one. A repeat
// with the same key does nothing and returns the current value. An empty key
// keeps the random one.
func WithKey(key string) WriteOption {
	return func(r *request) { r.key = cmp.Or(key, r.key) }
}

type request struct {
	method, path string
	query        url.Values
	accept       string
	key          string
	contentType  string
	body         []byte
}

func get[T any](ctx context.Context, c *Client, path string, query url.Values) (T, error) {
	return call[T](ctx, c, request{method: http.MethodGet, path: path, query: query})
}

func write[T any](ctx context.Context, c *Client, method, path string, body any, opts []WriteOption) (T, error) {
	r := request{method: method, path: path, key: rand.Text()}
	if body != nil {
		var err error
		if r.body, err = json.Marshal(body); err != nil {
			return *new(T), fmt.Errorf("encode the request: %w", err)
		}
		r.contentType = "application/json"
	}
	for _, opt := range opts {
		opt(&r)
	}
	return call[T](ctx, c, r)
}

func (c *Client) remove(ctx context.Context, path string, query url.Values) error {
	_, err := c.do(ctx, request{method: http.MethodDelete, path: path, query: query, key: rand.Text()})
	return err
}

func call[T any](ctx context.Context, c *Client, r request) (T, error) {
	var out T
	data, err := c.do(ctx, r)
	if err != nil {
		return out, err
	}
	if err := json.Unmarshal(data, &out); err != nil {
		return out, fmt.Errorf("%s does not answer like a reins hub: %w", c.url, err)
	}
	return out, nil
}

// do returns the body of a successful reply.
func (c *Client) do(ctx context.Context, r request) ([]byte, error) {
	var connected atomic.Bool
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})
	for try := 0; ; try++ {
		data, err := c.once(traced, r)
		problem, refused := errors.AsType[*Problem](err)
		lost, unreachable := errors.AsType[*UnreachableError](err)
		switch {
		case err == nil:
			return data, nil
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case refused && try > 0 && r.method == http.MethodDelete && problem.Code == CodeNotFound:
			return nil, nil // the try whose reply was lost did it
		case !unreachable || !connected.Load():
			return nil, err
		case try == maxRetries || errors.Is(err, context.DeadlineExceeded):
			lost.InDoubt = r.method != http.MethodGet
			return nil, lost
		}
		if err := c.backOff(ctx, try); err != nil {
			return nil, err
		}
	}
}

func (c *Client) once(ctx context.Context, r request) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	resp, err := c.send(ctx, r)
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	data, err := io.ReadAll(resp.Body)
	if err != nil {
		return nil, c.unreachable(err)
	}
	return data, nil
}

// send makes one request. Any reply but a 2xx is an error.
func (c *Client) send(ctx context.Context, r request) (*http.Response, error) {
	target := c.url + "/api/v1" + r.path
	if len(r.query) > 0 {
		target += "?" + r.query.Encode()
	}
	req, err := http.NewRequestWithContext(ctx, r.method, target, bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	if key := c.pageKey.Load(); key != nil {
		req.Header.Set(HeaderPageKey, *key)
	}
	for name, value := range map[string]string{
		"Authorization":   "Bearer " + c.token,
		"Accept":          cmp.Or(r.accept, "application/json"),
		"Content-Type":    r.contentType,
		"Idempotency-Key": r.key,
	} {
		if strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r == 0x7f }) {
			return nil, fmt.Errorf("the %s header holds a control character", name)
		}
		if value != "" {
			req.Header.Set(name, value)
		}
	}
	resp, err := c.HTTP.Do(req)
	if err != nil {
		return nil, c.unreachable(err)
	}
	if resp.StatusCode/100 == 2 {
		return resp, nil
	}
	defer func() { _ = resp.Body.Close() }()
	return nil, c.refusal(resp)
}

func (c *Client) refusal(resp *http.Response) error {
	data, err := io.ReadAll(io.LimitReader(resp.Body, 4*MaxRequestBytes))
	if err != nil {
		return c.unreachable(err)
	}
	var problem Problem
	if json.Unmarshal(data, &problem) == nil && problem.Code != "" {
		problem.Status = resp.StatusCode
		problem.Detail = cmp.Or(problem.Detail, problem.Title, problem.Code)
		if problem.Code == CodeUnavailable { // another replica, or the same in a moment, may do it
			return c.unreachable(&problem)
		}
		return &problem
	}
	switch resp.StatusCode {
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return c.unreachable(fmt.Errorf("its proxy answered %s", resp.Status))
	}
	if to := resp.Header.Get("Location"); to != "" {
		return fmt.Errorf("%s redirects to %s; use the hub's final address", c.url, to)
	}
	return fmt.Errorf("%s does not answer like a reins hub: %s", c.url, resp.Status)
}

func (c *Client) unreachable(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // it repeats the address
	}
	return &UnreachableError{URL: c.url, Err: err}
}

func (c *Client) backOff(ctx context.Context, try int) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(min(c.pause<<min(try, 5), maxPause)):
		return nil
	}
}
