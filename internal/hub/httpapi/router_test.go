package httpapi

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/danielgtaylor/huma/v2"
	"go.uber.org/goleak"

	"github.com/reins/reins/internal/base/panics"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/golden"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// The routes are declared with their access, so only this file shows that somebody has loosened one.
func TestRoutes_KeepTheirAccess(t *testing.T) {
	byPattern := map[string]Access{}
	for access, patterns := range Routes() {
		for _, pattern := range patterns {
			byPattern[pattern] = access
		}
	}
	golden.JSON(t, "routes", byPattern)
}

func TestRouter_FailsClosed(t *testing.T) {
	secrets := operation(Admin, "secrets", "GET /secrets", "")
	for want, add := range map[string]func(*router){
		`"GET /api/v1/secrets" is not declared`: func(r *router) {
			huma.Register(r.api, secrets.Operation, func(context.Context, *struct{}) (*struct{}, error) { return nil, nil })
		},
		`"GET /secrets" has the access "", which is none`: func(r *router) { r.serve(route{pattern: "GET /secrets"}, nil) },
		`"GET /api/v1/users" is declared twice`:           func(r *router) { r.serve(unlisted(Anyone, "GET /api/v1/users"), nil) },
	} {
		err := panics.Catch(func() error { add(describeRoutes()); return nil })
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want a panic with %s", err, want)
		}
	}
}

func TestQuota_AHeavyRequestWaitsItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			all      quotas
			served   atomic.Int64
			requests sync.WaitGroup
		)
		release, op := make(chan struct{}), unlisted(Viewer, "GET /a")
		limited := all.limit(&op, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
			served.Add(1)
			<-release
		}))
		for range MaxHeavy + 2 {
			requests.Go(func() {
				testkit.Check(t, limited(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/a", nil)))
			})
		}
		synctest.Wait()
		testkit.Same(t, "served at once", served.Load(), MaxHeavy)
		release <- struct{}{}
		synctest.Wait()
		testkit.Same(t, "served once one has ended", served.Load(), MaxHeavy+1)
		close(release)
		requests.Wait()
		testkit.Same(t, "quotas that are left", len(all.byToken), 0)
	})
}
