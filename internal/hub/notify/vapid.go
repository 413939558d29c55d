package notify

import (
	"maps"
	"net/http"
	"sync"
	"time"
)

// tokenReuse is half the life of a VAPID token. Apple asks for a new one no more than once an hour.
const tokenReuse = 6 * time.Hour

// vapidClient sends pushes. The library signs a token for every message, so this puts the service's last one in its place.
type vapidClient struct {
	mu     sync.Mutex
	tokens map[string]vapidToken // by the origin that each is for
}

type vapidToken struct {
	authorization string
	signed        time.Time
}

func (c *vapidClient) Do(req *http.Request) (*http.Response, error) {
	origin := req.URL.Scheme + "://" + req.URL.Host
	req.Header.Set("Authorization", c.reuse(origin, req.Header.Get("Authorization"), time.Now()))
	return client.Do(req)
}

// reuse returns the origin's token if that is still young, and else the fresh one.
func (c *vapidClient) reuse(origin, fresh string, now time.Time) string {
	now = now.Round(0) // a token expires by the wall clock, which also runs while the machine sleeps
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.tokens, func(_ string, t vapidToken) bool {
		return now.Sub(t.signed).Abs() >= tokenReuse
	})
	if _, ok := c.tokens[origin]; !ok {
		c.tokens[origin] = vapidToken{fresh, now}
	}
	return c.tokens[origin].authorization
}
