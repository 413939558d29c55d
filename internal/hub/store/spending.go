package store

import (
	"encoding/json"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/sqldb"
)

// sums adds up as [api.Usage.Plus] does: the cost is unknown only if all are.
const sums = `coalesce(sum(input), 0), coalesce(sum(output), 0), coalesce(sum(cache_read), 0),
	coalesce(sum(cache_write), 0), coalesce(sum(unpriced), 0), sum(cost)`

func members(u *api.Usage, more ...any) []any {
	return append([]any{&u.InputTokens, &u.OutputTokens, &u.CacheReadTokens, &u.CacheWriteTokens, &u.UnpricedTokens, &u.CostUSD}, more...)
}

// Spend adds to what a session has used on a day.
func (tx *Tx) Spend(day, session, host string, u api.Usage) {
	const add = ` DO UPDATE SET input = s.input + $1, output = s.output + $2, cache_read = s.cache_read + $3,
		cache_write = s.cache_write + $4, unpriced = s.unpriced + $5, cost = coalesce(s.cost + $6, s.cost, $6)`
	args := []any{u.InputTokens, u.OutputTokens, u.CacheReadTokens, u.CacheWriteTokens, u.UnpricedTokens, u.CostUSD, day, host}
	tx.tx.Exec(`INSERT INTO spending_by_day AS s VALUES ($7, $8, $1, $2, $3, $4, $5, $6) ON CONFLICT (day, host)`+add, args...)
	tx.tx.Exec(`INSERT INTO spending AS s VALUES ($7, $9, $8, $1, $2, $3, $4, $5, $6) ON CONFLICT (session, day, host)`+add,
		append(args, session)...)
	tx.tx.Exec(`INSERT INTO spending_by_session AS s VALUES ($1, $2, $2, $3) ON CONFLICT (session) DO UPDATE SET tokens = s.tokens + $3,
		first_day = CASE WHEN $2 < s.first_day THEN $2 ELSE s.first_day END, last_day = CASE WHEN $2 > s.last_day THEN $2 ELSE s.last_day END`,
		session, day, u.Tokens())
	tx.ring(TopicSpending)
}

// SpentElsewhere returns what all hosts but one have used on a day.
func (r Reader) SpentElsewhere(day, host string) (u api.Usage, err error) {
	err = r.sql.Get(members(&u), `SELECT `+sums+` FROM spending_by_day WHERE day = $1 AND host <> $2`, day, host)
	return u, err
}

// SpentByDay returns the usage of each day, from first to last, that had any.
func (r Reader) SpentByDay(first, last string) (map[string]api.Usage, error) {
	days := map[string]api.Usage{}
	return days, r.sql.Each(func(row sqldb.Row) error {
		var d api.DaySpending
		err := row.Scan(members(&d.Usage, &d.Day)...)
		days[d.Day] = d.Usage
		return err
	}, `SELECT `+sums+`, day FROM spending_by_day WHERE day BETWEEN $1 AND $2 GROUP BY day`, first, last)
}

// SpentBySession returns those that used the most tokens in these days. It adds up only those that
// can be among them: the greatest of the sessions within the days, and all that reach beyond.
func (r Reader) SpentBySession(first, last string, limit int) ([]api.SessionSpending, error) {
	return sqldb.All(r.sql, func(row sqldb.Row) (s api.SessionSpending, err error) {
		var doc []byte
		if err := row.Scan(members(&s.Usage, &s.Session, &doc)...); err != nil {
			return s, err
		}
		var session api.Session
		s.Removed = doc == nil
		if !s.Removed {
			err = json.Unmarshal(doc, &session)
		}
		s.Title = session.Title
		return s, err
	}, `SELECT input, output, cache_read, cache_write, unpriced, cost, session, (SELECT doc FROM session_docs d WHERE d.session = top.session) FROM (
		SELECT sum(input) AS input, sum(output) AS output, sum(cache_read) AS cache_read, sum(cache_write) AS cache_write,
			sum(unpriced) AS unpriced, sum(cost) AS cost, session, sum(input + output + cache_read + cache_write) AS tokens
		FROM spending WHERE day BETWEEN $1 AND $2 AND session IN (
			SELECT session FROM (
				SELECT session FROM spending_by_session WHERE last_day BETWEEN $1 AND $2 AND first_day >= $1 ORDER BY tokens DESC, session LIMIT $3
			) AS inside
			UNION ALL SELECT session FROM spending_by_session WHERE last_day >= $1 AND (first_day < $1 OR last_day > $2)
		) GROUP BY session ORDER BY tokens DESC, session LIMIT $3
	) AS top ORDER BY tokens DESC, session`, first, last, limit)
}
