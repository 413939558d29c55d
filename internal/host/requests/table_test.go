package requests

import (
	"context"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"go.uber.org/goleak"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/secret"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newTable() *Table {
	secrets := func() *secret.Set { return secret.FromEnv([]string{"API_KEY=k3jx9qzlm2vb8rt5yw1hn7"}) }
	return NewTable("desk", slog.New(slog.DiscardHandler), secrets)
}

func TestTable_WorksOnOnlySoManyRequestsAndSurvivesTheirPanics(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var begun, failed atomic.Int64
		table, end := newTable(), make(chan struct{})
		Handle(table, InTurn, func(context.Context, link.Check) (link.Done, *api.Failure) {
			begun.Add(1)
			<-end
			panic("a bad request")
		})
		Handle(table, AtOnce, func(context.Context, link.TypeKeys) (link.Done, *api.Failure) { return link.Done{}, nil })
		for range maxWorking + 1 {
			go func() {
				if table.Answer(t.Context(), testkit.Must(link.NewCall(link.Check{}))).Failure.Code == api.CodeInternal {
					failed.Add(1)
				}
			}()
		}
		synctest.Wait()
		testkit.Same(t, "at first", begun.Load(), maxWorking)
		testkit.Same(t, "one that must not wait", table.Answer(t.Context(), testkit.Must(link.NewCall(link.TypeKeys{}))).Failure, nil)
		close(end)
		synctest.Wait()
		testkit.Same(t, "in the end", []int64{begun.Load(), failed.Load()}, []int64{maxWorking + 1, maxWorking + 1})
	})
}

func TestTable_MasksAFailureAndLeavesTheHandlersOwnAlone(t *testing.T) {
	table, shared := newTable(), &api.Failure{Code: api.CodeAgentFailed, Message: "bad key k3jx9qzlm2vb8rt5yw1hn7"}
	Handle(table, InTurn, func(context.Context, link.ListModels) ([]api.Model, *api.Failure) { return nil, shared })
	call := testkit.Must(link.NewCall(link.ListModels{}))
	call.ID = "c1"
	reply := table.Answer(t.Context(), call)
	testkit.Same(t, "the reply, and the handler's failure", []string{reply.ID, reply.Failure.Message, shared.Message},
		[]string{"c1", "bad key ‹masked API_KEY›", "bad key k3jx9qzlm2vb8rt5yw1hn7"})
}
