package ui

import (
	"testing"

	"github.com/reins/reins/api"
)

func TestUsage_AnUnknownCostIsNotNothing(t *testing.T) {
	for _, tc := range []struct {
		cost     *float64
		unpriced int64
		want     string
	}{
		{nil, 0, "cost unknown"},
		{new(0.0), 10, "cost unknown"},
		{new(1.5), 10, "at least $1.50"},
		{new(0.00002), 0, "$0.000020"},
	} {
		if got := Usage(api.Usage{InputTokens: 10, CostUSD: tc.cost, UnpricedTokens: tc.unpriced}); got != "10 tokens, "+tc.want {
			t.Errorf("got %q, want %q", got, tc.want)
		}
	}
}
