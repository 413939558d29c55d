package pairing

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/link"
)

// ErrUnauthorized means that the hub does not accept this host's credential.
var ErrUnauthorized = errors.New("the hub does not know this host; mint a code with `reins pair` there, and run `reins host --hub URL --code CODE`")

// ErrRevoked means that the hub has cut this host off on purpose.
var ErrRevoked = errors.New("the hub has revoked this host, so its agents were ended; to join again, run `reins pair` there")

// ErrRefused marks an answer that asking again would not change.
var ErrRefused = errors.New("refused")

// TransferTime bounds a request that carries a file.
const TransferTime = 15 * time.Minute

// Request calls one of the hub's routes for hosts, and returns the body of its answer.
func (c Credential) Request(ctx context.Context, method string, path []string, body io.Reader) ([]byte, error) {
	address, err := url.JoinPath(c.Hub, path...)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, method, address, body)
	if err != nil {
		return nil, err
	}
	if c.Credential != "" {
		req.Header.Set("Authorization", "Bearer "+c.Credential)
	} else {
		req.Header.Set("Content-Type", "application/json")
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(io.LimitReader(resp.Body, api.MaxAttachmentBytes))
	if err != nil || resp.StatusCode < http.StatusMultipleChoices {
		return data, err
	}
	problem := api.Problem{Detail: resp.Status}
	_ = json.Unmarshal(data, &problem) // a proxy's page leaves the status
	if code := resp.StatusCode; code >= http.StatusInternalServerError || code == http.StatusTooManyRequests || code == http.StatusRequestTimeout {
		return nil, &problem
	}
	return nil, fmt.Errorf("%w: %w", ErrRefused, &problem)
}

// Post sends a request with the credential, and fails unless the answer is 2xx. It follows no redirect, which could lead anywhere.
func (c Credential) Post(req *http.Request) (*http.Response, error) {
	req.Header.Set("Authorization", "Bearer "+c.Credential)
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := client.Do(req)
	if err == nil && resp.StatusCode/100 != 2 {
		_ = resp.Body.Close()
		return nil, fmt.Errorf("the controller answered with the status %d", resp.StatusCode)
	}
	return resp, err
}

// TransferBlob puts or gets one of a run's large bodies.
func (c Credential) TransferBlob(ctx context.Context, method, run, id string, body io.Reader) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, TransferTime)
	defer cancel()
	data, err := c.Request(ctx, method, []string{link.PathBlobs, run, id}, body)
	if err != nil {
		return nil, fmt.Errorf("transfer blob %s: %w", id, err)
	}
	return data, nil
}
