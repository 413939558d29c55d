package store_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/testkit"
)

func TestSpent_AgreesWithAddingItAllUp(t *testing.T) {
	type spend struct {
		day, session string
		api.Usage
	}
	s, random := open(t), rand.New(rand.NewPCG(1, 2))
	day := func(n int) string { return fmt.Sprintf("2030-01-%02d", n) }
	var spends []spend
	testkit.Check(t, s.Write(func(tx *store.Tx) error {
		for range 150 {
			session := random.IntN(60)
			// Few values, so that there are ties; and the days come in any order.
			u := api.Usage{InputTokens: random.Int64N(3), OutputTokens: random.Int64N(2), CacheReadTokens: random.Int64N(2), CacheWriteTokens: random.Int64N(2)}
			if random.IntN(2) == 0 {
				u.CostUSD = new(0.25)
			}
			next := spend{day(1 + session%8 + random.IntN(3)), fmt.Sprintf("s%02d", session), u}
			tx.Spend(next.day, next.session, fmt.Sprint(random.IntN(2)), u)
			spends = append(spends, next)
		}
		return nil
	}))
	tokens := func(u api.Usage) int64 {
		return u.InputTokens + u.OutputTokens + u.CacheReadTokens + u.CacheWriteTokens
	}
	for from := 1; from <= 10; from++ {
		for to := from; to <= 10; to++ {
			days, sessions := map[string]api.Usage{}, map[string]api.Usage{}
			for _, sp := range spends {
				if day(from) <= sp.day && sp.day <= day(to) {
					days[sp.day], sessions[sp.session] = days[sp.day].Plus(sp.Usage), sessions[sp.session].Plus(sp.Usage)
				}
			}
			top := []api.SessionSpending{}
			for id, u := range sessions {
				top = append(top, api.SessionSpending{Session: id, Usage: u, Removed: true})
			}
			slices.SortFunc(top, func(a, b api.SessionSpending) int {
				return cmp.Or(cmp.Compare(tokens(b.Usage), tokens(a.Usage)), cmp.Compare(a.Session, b.Session))
			})
			top = top[:min(len(top), 5)]

			gotDays, err := s.SpentByDay(day(from), day(to))
			testkit.Check(t, err)
			gotTop, err := s.SpentBySession(day(from), day(to), 5)
			testkit.Check(t, err)
			if !reflect.DeepEqual(gotDays, days) || !reflect.DeepEqual(gotTop, top) {
				t.Fatalf("days %d to %d: got %v and %v, want %v and %v", from, to, gotDays, gotTop, days, top)
			}
		}
	}
}
