package api

import (
	"context"
	"net/http"
)

// RevokeHost cuts off the host with a name or an id, and ends its runs. Doing so again is harmless.
func (c *Client) RevokeHost(ctx context.Context, host string, opts ...WriteOption) (Host, error) {
	return write[Host](ctx, c, http.MethodPost, at("hosts", host)+"/revoke", nil, opts)
}

// AdmitHost lets a host that is held off after a restore connect again. Doing so again is harmless.
func (c *Client) AdmitHost(ctx context.Context, host string, opts ...WriteOption) (Host, error) {
	return write[Host](ctx, c, http.MethodPost, at("hosts", host)+"/admit", nil, opts)
}

// ConfigureHost changes a host's settings, and returns those in force.
func (c *Client) ConfigureHost(ctx context.Context, host string, change ConfigureHost, opts ...WriteOption) (HostSettings, error) {
	return write[HostSettings](ctx, c, http.MethodPost, at("hosts", host)+"/configure", change, opts)
}
