package hub

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/httpapi"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/wire/steer"
)

type consumer struct {
	*stage
	ws *websocket.Conn
}

func (s *stage) consumer(secret string) consumer {
	return consumer{s, s.socket(httpapi.Prefix+"/relay", secret)}
}

func (c consumer) send(m steer.Message) {
	m.Stream = c.session
	testkit.Must(0, c.ws.Write(c.ctx, websocket.MessageText, testkit.Must(steer.EncodeMessage(m))))
}

func (c consumer) next(op steer.Op) steer.Message {
	for {
		_, data, err := c.ws.Read(c.ctx)
		if m := testkit.Must(steer.DecodeMessage(testkit.Must(data, err))); m.Op == op {
			return m
		}
	}
}

func (c consumer) refusal(chunk string) string {
	c.send(steer.Message{Op: steer.OpSteer, Chunk: chunk})
	return c.next(steer.OpRefused).Code
}

func (c consumer) closed() websocket.StatusCode {
	for {
		if _, _, err := c.ws.Read(c.ctx); err != nil {
			return websocket.CloseStatus(err)
		}
	}
}

func TestRelay_AHostProducesOnlyWhileAsked(t *testing.T) {
	t.Parallel()
	s := newStage(t, api.Terminal{Pane: "%0"})
	produce := func(incarnation int64, chunk string) {
		testkit.Must(0, s.host.Send(s.ctx, &link.Produce{Stream: s.session, Incarnation: incarnation, Chunk: chunk}))
	}
	produce(1, "before anybody watches")
	testkit.Same(t, "its credit", await[*link.Credit](s).Credit, 1)

	c := s.consumer(s.token)
	c.send(steer.Message{Op: steer.OpSubscribe, Credit: 10})
	first := await[*link.Watch](s)
	produce(first.Incarnation+100, "an incarnation that nobody gave it")
	produce(first.Incarnation, "one")
	testkit.Same(t, "the first chunk", c.next(steer.OpData), steer.Message{Stream: s.session, Chunk: "one"})

	s.host.Close()
	testkit.Same(t, "the state", c.next(steer.OpState).Code, api.CodeHostOffline)
	s.dial()
	second := await[*link.Watch](s)
	produce(first.Incarnation, "from before")
	produce(second.Incarnation, "two")
	testkit.Same(t, "after the host is back", c.next(steer.OpData), steer.Message{Stream: s.session, Offset: 1, Chunk: "two"})

	testkit.Must(0, c.ws.CloseNow())
	testkit.Same(t, "once nobody watches", *await[*link.Watch](s), link.Watch{Stream: s.session, Run: s.run})
	c = s.consumer(s.token)
	c.send(steer.Message{Op: steer.OpSubscribe, From: 1, Credit: 1})
	testkit.Same(t, "a resume", c.next(steer.OpData).Chunk, "two")
	testkit.Same(t, "which repaints", await[*link.Watch](s).Incarnation > second.Incarnation, true)
}

func TestRelay_Input(t *testing.T) {
	t.Parallel()
	s := newStage(t, api.Terminal{Pane: "%0"})
	const cancel = `{"nanoControlFrame":1,"kind":"cancel"}`
	login := func(user string, role api.Role) api.Token {
		invite := testkit.Must(s.client.CreateInvite(s.ctx, api.NewInvite{User: user, Role: role}))
		return testkit.Must(s.client.LogIn(s.ctx, api.SignIn{Code: invite.Code, Name: "phone"}))
	}
	watching := login("vic", api.RoleViewer)
	viewer, operator := s.consumer(watching.Secret), s.consumer(login("olga", api.RoleOperator).Secret)
	testkit.Same(t, "keys that the host does not allow", operator.refusal("x"), api.CodeHostRefuses)
	s.edit(func(session *store.Session) { session.Terminal.Keys = true })
	testkit.Same(t, "a viewer's input", []string{viewer.refusal("x"), viewer.refusal(cancel)}, []string{api.CodeForbidden, api.CodeForbidden})
	testkit.Same(t, "a bad envelope", operator.refusal(`{"nanoControlFrame":1}`), api.CodeInvalidSteer)
	testkit.Same(t, "too many keys", operator.refusal(strings.Repeat("x", api.MaxKeysBytes+1)), api.CodeTooLarge)

	audit := func() (rows []string) {
		var page api.Page[api.AuditRow]
		s.fetch(http.MethodGet, "/audit?kind=keys&order=oldest", nil, &page)
		for _, row := range page.Items {
			rows = append(rows, strings.Join([]string{row.By, row.Device, row.Action, string(testkit.Must(json.Marshal(row.Input)))}, " "))
		}
		return rows
	}
	operator.send(steer.Message{Op: steer.OpSteer, Chunk: "hunter2"})
	var call link.TypeKeys
	testkit.Check(t, await[*link.Call](s).Read(&call))
	testkit.Same(t, "the first keys that the host gets", []any{call.Run, call.Keys}, []any{s.run, []string{"hunter2"}})
	testkit.Same(t, "the audit by then", audit(), []string{"olga phone begin {}"})
	operator.send(steer.Message{Op: steer.OpSteer, Chunk: cancel})
	testkit.Same(t, "a cancel, while the host sits on the keys", operator.next(steer.OpSteered).Code, "cancel")

	testkit.Must(s.client.UpdateUser(s.ctx, "olga", api.UserUpdate{Role: api.RoleViewer}))
	testkit.Must(0, s.client.RevokeToken(s.ctx, watching.ID))
	testkit.Same(t, "a demotion and a revocation", []websocket.StatusCode{operator.closed(), viewer.closed()}, []websocket.StatusCode{4401, 4401})
	for len(audit()) < 2 {
		testkit.Must(0, s.ctx.Err())
	}
	testkit.Same(t, "the audit", audit(), []string{"olga phone begin {}", `olga phone sent {"bytes":7}`})

	_, resp, _ := websocket.Dial(s.ctx, s.URL+httpapi.Prefix+"/relay", &websocket.DialOptions{ //nolint:bodyclose // Dial has closed it
		HTTPHeader: http.Header{"Authorization": {"Bearer " + s.token}, "Origin": {"http://127.0.0.1:1"}},
	})
	testkit.Same(t, "a page of another origin", resp.StatusCode, http.StatusForbidden)
}
