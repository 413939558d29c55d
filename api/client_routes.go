package api

import (
	"context"
	"crypto/rand"
	"iter"
	"net/http"
)

// Info describes the hub and the token's user.
func (c *Client) Info(ctx context.Context) (Info, error) {
	return get[Info](ctx, c, "/info", nil)
}

// Hosts lists the paired hosts.
func (c *Client) Hosts(ctx context.Context) ([]Host, error) {
	return list[Host](ctx, c, "/hosts", params(), 0)
}

// ModelQuery says whose models to list. Empty members default as in [NewSession].
type ModelQuery struct {
	Host  string
	Agent string
}

// Models asks an agent what it offers, which may take some seconds.
func (c *Client) Models(ctx context.Context, q ModelQuery) ([]Model, error) {
	return list[Model](ctx, c, "/models", params("host", q.Host, "agent", q.Agent), 0)
}

// CreatePairCode mints a code that lets one host join.
func (c *Client) CreatePairCode(ctx context.Context, opts ...WriteOption) (PairCode, error) {
	return write[PairCode](ctx, c, http.MethodPost, "/pair-codes", nil, opts)
}

// Tokens lists the caller's user's tokens, or for an admin everybody's, without their secrets.
func (c *Client) Tokens(ctx context.Context) ([]Token, error) {
	return list[Token](ctx, c, "/tokens", params(), 0)
}

// CreateToken returns a new token with its secret.
func (c *Client) CreateToken(ctx context.Context, token NewToken, opts ...WriteOption) (Token, error) {
	return write[Token](ctx, c, http.MethodPost, "/tokens", token, opts)
}

// RevokeToken ends a token.
func (c *Client) RevokeToken(ctx context.Context, id string) error {
	return c.remove(ctx, at("tokens", id), nil)
}

// CreateInvite mints a link that signs one device in.
func (c *Client) CreateInvite(ctx context.Context, invite NewInvite, opts ...WriteOption) (Invite, error) {
	return write[Invite](ctx, c, http.MethodPost, "/invites", invite, opts)
}

// SignIn spends an invite as a browser does. Half of the token comes as a
// cookie, so give [Client.HTTP] a Jar, and the client an empty token. The client
// keeps the other half, the page key, and sends it from then on.
func (c *Client) SignIn(ctx context.Context, signIn SignIn) (Token, error) {
	token, err := write[Token](ctx, c, http.MethodPost, "/signin", signIn, nil)
	if err == nil {
		c.pageKey.Store(new(token.PageKey))
	}
	return token, err
}

// SignOut revokes the client's own token.
func (c *Client) SignOut(ctx context.Context) error {
	_, err := c.do(ctx, request{method: http.MethodPost, path: "/signout"})
	return err
}

// SubscribePush sends alerts to a Web Push endpoint, in place of any that the client's token had.
func (c *Client) SubscribePush(ctx context.Context, subscription NewPushSubscription) (PushSubscription, error) {
	return write[PushSubscription](ctx, c, http.MethodPut, "/push", subscription, nil)
}

// PushSubscription describes the token's. Without one the refusal is [CodeNotFound].
func (c *Client) PushSubscription(ctx context.Context) (PushSubscription, error) {
	return get[PushSubscription](ctx, c, "/push", nil)
}

// UnsubscribePush ends the token's subscription, if it has one.
func (c *Client) UnsubscribePush(ctx context.Context) error {
	_, err := c.do(ctx, request{method: http.MethodDelete, path: "/push"})
	return err
}

// TestPush returns once the push service has taken a test alert, or fails with [CodePushFailed].
func (c *Client) TestPush(ctx context.Context) error {
	_, err := c.do(ctx, request{method: http.MethodPost, path: "/push/test"})
	return err
}

// SearchQuery says what to look for.
type SearchQuery struct {
	Text    string // words, each of which must start one in the hit, and "whole phrases"
	Session string // only in this one
	Limit   int    // at most this many hits; 0 is all
}

// Search finds titles and events, newest first.
func (c *Client) Search(ctx context.Context, q SearchQuery) ([]Hit, error) {
	return list[Hit](ctx, c, "/search", params("q", q.Text, "session", q.Session), q.Limit)
}

// CreateSession starts a session, and returns without waiting for its agent.
func (c *Client) CreateSession(ctx context.Context, session NewSession, opts ...WriteOption) (Session, error) {
	return write[Session](ctx, c, http.MethodPost, "/sessions", session, opts)
}

// SessionQuery narrows a list of sessions. Its zero value selects all that are not archived.
type SessionQuery struct {
	View   View
	Status Status
	Limit  int // at most this many
}

// Sessions lists sessions, newest first.
func (c *Client) Sessions(ctx context.Context, q SessionQuery) ([]Session, error) {
	return list[Session](ctx, c, "/sessions", params("view", string(q.View), "status", string(q.Status)), q.Limit)
}

// Session describes one session.
func (c *Client) Session(ctx context.Context, id string) (Session, error) {
	return get[Session](ctx, c, at("sessions", id), nil)
}

// UpdateSession renames, marks or archives a session, or changes its settings. While an agent
// runs, new settings stay in [Session.Pending] until a notice says that it took or refused them.
func (c *Client) UpdateSession(ctx context.Context, id string, update SessionUpdate, opts ...WriteOption) (Session, error) {
	return write[Session](ctx, c, http.MethodPatch, at("sessions", id), update, opts)
}

// RemoveOptions says how to remove a session.
type RemoveOptions struct {
	Force bool // even in the middle of a turn, which is otherwise [CodeSessionBusy]
}

// RemoveSession deletes a session and its log.
func (c *Client) RemoveSession(ctx context.Context, id string, opts RemoveOptions) error {
	return c.remove(ctx, at("sessions", id), params("force", flag(opts.Force)))
}

// Cancel interrupts a session's turn. The agent stays, ready for the next prompt.
func (c *Client) Cancel(ctx context.Context, session string, opts ...WriteOption) (Session, error) {
	return write[Session](ctx, c, http.MethodPost, at("sessions", session)+"/cancel", nil, opts)
}

// Stop ends a session's agent. Stopping a stopped session does nothing.
func (c *Client) Stop(ctx context.Context, session string, opts ...WriteOption) (Session, error) {
	return write[Session](ctx, c, http.MethodPost, at("sessions", session)+"/stop", nil, opts)
}

// Resume starts a session's agent again. Resuming a running session does nothing.
func (c *Client) Resume(ctx context.Context, session string, opts ...WriteOption) (Session, error) {
	return write[Session](ctx, c, http.MethodPost, at("sessions", session)+"/resume", nil, opts)
}

// Fork returns a new session that starts from another's conversation.
func (c *Client) Fork(ctx context.Context, session string, fork Fork, opts ...WriteOption) (Session, error) {
	return write[Session](ctx, c, http.MethodPost, at("sessions", session)+"/fork", fork, opts)
}

// Send returns once the hub has stored the prompt. An ended session is resumed for it.
func (c *Client) Send(ctx context.Context, session string, prompt NewPrompt, opts ...WriteOption) (Prompt, error) {
	return write[Prompt](ctx, c, http.MethodPost, at("sessions", session)+"/prompts", prompt, opts)
}

// PromptQuery narrows a list of prompts. Its zero value selects all of them.
type PromptQuery struct {
	State PromptState
}

// Prompts lists a session's prompts.
func (c *Client) Prompts(ctx context.Context, session string, q PromptQuery) ([]Prompt, error) {
	return list[Prompt](ctx, c, at("sessions", session)+"/prompts", params("state", string(q.State)), 0)
}

// EventQuery selects part of a log. Its zero value selects all of it.
type EventQuery struct {
	After  int64 // only events after this Seq
	Last   int   // in place of After: only the final so many, at most 1000
	Before int64 // with Last: count back from before this Seq
	Native bool  // include the agent's own lines
}

// Events reads a session's log as it stands, oldest first, a page at a time.
// An error is the last thing yielded. To wait for more, use [Client.Follow].
func (c *Client) Events(ctx context.Context, session string, q EventQuery) iter.Seq2[Event, error] {
	query := params("after", number(q.After), "last", number(int64(q.Last)), "before", number(q.Before), "native", flag(q.Native))
	return pages[Event](ctx, c, at("sessions", session)+"/events", query, min(q.Last, maxPage))
}

// AskQuery narrows a list of asks. Its zero value selects the open ones.
type AskQuery struct {
	Session string
	State   AskState // "all" selects every state
}

// Asks lists asks, oldest first.
func (c *Client) Asks(ctx context.Context, q AskQuery) ([]Ask, error) {
	return list[Ask](ctx, c, "/asks", params("session", q.Session, "state", string(q.State)), 0)
}

// Ask describes one ask.
func (c *Client) Ask(ctx context.Context, id string) (Ask, error) {
	return get[Ask](ctx, c, at("asks", id), nil)
}

// Answer settles an ask, and returns before the agent has the answer. The first
// valid answer wins; later ones are refused with [CodeAskSettled].
func (c *Client) Answer(ctx context.Context, ask string, answer Answer, opts ...WriteOption) (Ask, error) {
	return write[Ask](ctx, c, http.MethodPost, at("asks", ask)+"/answer", answer, opts)
}

// Upload stores a file of at most [MaxAttachmentBytes], for an [Attachment].
func (c *Client) Upload(ctx context.Context, content []byte) (Blob, error) {
	return call[Blob](ctx, c, request{
		method: http.MethodPost, path: "/blobs", key: rand.Text(),
		contentType: "application/octet-stream", body: content,
	})
}

// Download returns the content of a [Blob].
func (c *Client) Download(ctx context.Context, id string) ([]byte, error) {
	return c.do(ctx, request{method: http.MethodGet, path: at("blobs", id), accept: "*/*"})
}
