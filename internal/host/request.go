package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/reins/reins/api"
)

// errRefused marks an answer that asking again would not change.
var errRefused = errors.New("refused")

func request(ctx context.Context, method, hub string, path []string, credential string, body io.Reader) ([]byte, error) {
	address, err := url.JoinPath(hub, path...)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, method, address, body)
	if err != nil {
		return nil, err
	}
	if credential != "" {
		req.Header.Set("Authorization", "Bearer "+credential)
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
	return nil, fmt.Errorf("%w: %w", errRefused, &problem)
}
