package api

import (
	"context"
	"iter"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// Paths, queries and the pages of lists.

const maxPage = 1000

// list gathers every page. Its result is never nil, so it encodes as a JSON array.
func list[T any](ctx context.Context, c *Client, path string, query url.Values, limit int) ([]T, error) {
	items := []T{}
	for item, err := range pages[T](ctx, c, path, query, limit) {
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

// pages yields the first limit items of a list, or all of them when limit is 0.
func pages[T any](ctx context.Context, c *Client, path string, first url.Values, limit int) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		query := params("limit", strconv.Itoa(maxPage))
		if limit > 0 && limit < maxPage {
			query.Set("limit", strconv.Itoa(limit))
		}
		for name := range first {
			query.Set(name, first.Get(name))
		}
		for count := 0; ; {
			page, err := get[Page[T]](ctx, c, path, query)
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, item := range page.Items {
				count++
				if !yield(item, nil) || count == limit {
					return
				}
			}
			if page.Next == "" || query.Has("last") {
				return
			}
			query.Set("after", page.Next)
		}
	}
}

// at is the path of one member of a collection. An id that would name
// another route, such as none at all, is escaped into one that names nothing.
func at(collection, id string) string {
	if strings.Trim(id, ".") == "" {
		id += " "
	}
	return "/" + collection + "/" + url.PathEscape(id)
}

// params builds a query from names and values, without the empty ones.
func params(pairs ...string) url.Values {
	query := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	return query
}

func flag(on bool) string {
	if on {
		return "true"
	}
	return ""
}

func number(n int64) string {
	if n == 0 {
		return ""
	}
	return strconv.FormatInt(n, 10)
}

func moment(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339Nano)
}
