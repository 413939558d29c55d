package sessions

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
)

// limitFlags adds those for a session that is left alone. None takes 0, which would mean no limit.
func limitFlags(cmd *cobra.Command, to *api.NewSession) {
	f := cmd.Flags()
	f.Func("budget-usd", "ask before it costs more than this `AMOUNT` of dollars", func(s string) (err error) {
		if to.BudgetUSD, err = strconv.ParseFloat(strings.TrimSpace(s), 64); err == nil && to.BudgetUSD > 0 && to.BudgetUSD <= 1e6 {
			return nil
		}
		return errors.New("give a number above 0 and up to a million, such as 2.50")
	})
	f.Func("budget-tokens", "ask before it uses more than `N` tokens", func(s string) (err error) {
		if to.BudgetTokens, err = strconv.ParseInt(strings.TrimSpace(s), 10, 64); err == nil && to.BudgetTokens > 0 && to.BudgetTokens <= 1e12 {
			return nil
		}
		return errors.New("give a whole number above 0, such as 2000000")
	})
	f.Func("time-limit", "end its agent once it has been at work for this `DURATION`", func(s string) error {
		limit, err := time.ParseDuration(strings.TrimSpace(s))
		if to.TimeLimitMS = limit.Milliseconds(); err != nil || limit < time.Second || limit > 365*24*time.Hour {
			return errors.New("give a time of at least 1s, such as 45m or 2h")
		}
		return nil
	})
	f.StringArrayVar(&to.Allow, "allow", nil, "let it run the shell commands of this `PATTERN` unasked, such as 'npm test *'; repeatable")
	f.BoolVar(&to.KeepGoing, "keep-going", false, "wait out a rate limit, and go on by itself after that or a reboot")
}
