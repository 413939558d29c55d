package httpapi

import (
	"context"
	"errors"

	"github.com/danielgtaylor/huma/v2"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/notify"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
)

// pushRoutes look after a device's own push subscription, and show and test all targets of alerts.
type pushRoutes struct {
	store    *store.Store
	notifier *notify.Notifier
}

func (g pushRoutes) register(r *router) {
	r.api.OpenAPI().Webhooks = map[string]*huma.PathItem{"alert": {Post: &huma.Operation{
		OperationID: "alert", Summary: "What a webhook receives, and a push message holds",
		RequestBody: &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{"application/json": {Schema: r.schema(api.Alert{})}}},
		Responses:   map[string]*huma.Response{"2XX": {Description: "Taken"}},
	}}}

	subscribe := operation(Viewer, "subscribePush", "PUT /push", "Send the caller's alerts to a browser, in place of any earlier one")
	subscribe.lenientBody = true // it is the browser's own object, which may gain members
	handle(r, subscribe,
		func(ctx context.Context, in *struct{ Body api.NewPushSubscription }) (api.PushSubscription, error) {
			return g.notifier.Subscribe(tokenOf(ctx).ID, in.Body)
		})

	handle(r, operation(Viewer, "getPush", "GET /push", "Describe the caller's push subscription"),
		func(ctx context.Context, _ *struct{}) (api.PushSubscription, error) {
			s, err := g.subscription(ctx)
			if err != nil {
				return api.PushSubscription{}, err
			}
			return s.PushSubscription, nil
		})

	handleEmpty(r, operation(Viewer, "unsubscribePush", "DELETE /push", "End the caller's push subscription"),
		func(ctx context.Context, _ *struct{}) error {
			return g.store.Write(func(tx *store.Tx) error {
				tx.Unsubscribe(tokenOf(ctx).ID)
				return nil
			})
		})

	handleEmpty(r, operation(Viewer, "testPush", "POST /push/test", "Push a test alert to the caller, and wait for the push service to take it"),
		func(ctx context.Context, _ *struct{}) error {
			s, err := g.subscription(ctx)
			if err != nil {
				return err
			}
			return g.notifier.Test(ctx, s.Target, tokenOf(ctx).Role)
		})

	handle(r, operation(Viewer, "listAlertTargets", "GET /alert-targets",
		"List your push subscriptions, or as an admin all targets, with their states"),
		func(ctx context.Context, _ *struct{}) (api.Page[api.AlertTarget], error) {
			targets, err := g.notifier.Targets(tokenOf(ctx))
			return api.Page[api.AlertTarget]{Items: targets}, err
		})

	handleEmpty(r, operation(Admin, "testAlertTarget", "POST /alert-targets/{id}/test",
		"Send a test alert to a target, and wait for it to be taken"),
		func(ctx context.Context, in *struct {
			ID string `path:"id" doc:"The whole id."`
		},
		) error {
			return g.notifier.Test(ctx, in.ID, tokenOf(ctx).Role)
		})
}

func (g pushRoutes) subscription(ctx context.Context) (*store.Subscription, error) {
	s, err := g.notifier.Subscription(tokenOf(ctx).ID)
	if errors.Is(err, store.ErrNotFound) {
		return nil, problem.New(api.CodeNotFound, "This device has no push subscription. Turn notifications on.")
	}
	return s, err
}
