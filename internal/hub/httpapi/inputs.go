package httpapi

import (
	"context"
	"strconv"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/ledger"
)

// The inputs that routes share. They are exported because huma reads no other embedded struct.
type (
	// Target names a row.
	Target struct {
		ID string `path:"id" doc:"An id, or any prefix that only it has."`
	}
	// Keyed is a write that may be repeated.
	Keyed struct {
		Key string `header:"Idempotency-Key" maxLength:"255" doc:"A repeat with the same key does nothing, and returns what the first made."`
	}
	// Paged is a request for a part of a list.
	Paged struct {
		After int64 `query:"after" minimum:"0" doc:"The 'next' of the page before."`
		Limit int   `query:"limit" minimum:"1" maximum:"1000" default:"100"`
	}
)

// The shapes of a write.
type (
	action struct {
		Target
		Keyed
	}
	withBody[T any] struct {
		Keyed
		Body T
	}
	actionWith[T any] struct {
		Target
		Keyed
		Body T
	}
)

func (k Keyed) caller(ctx context.Context) ledger.Caller {
	return ledger.Caller{Token: tokenOf(ctx), Key: k.Key}
}

// page makes a page of rows that were asked for with one more than the limit.
func page[Row, Item any](rows []Row, limit int, split func(Row) (Item, int64)) api.Page[Item] {
	p := api.Page[Item]{Items: make([]Item, 0, len(rows))}
	for i, row := range rows[:min(limit, len(rows))] {
		item, cursor := split(row)
		p.Items = append(p.Items, item)
		if i == limit-1 && len(rows) > limit {
			p.Next = strconv.FormatInt(cursor, 10)
		}
	}
	return p
}
