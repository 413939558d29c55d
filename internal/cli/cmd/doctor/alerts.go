package doctor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/ui"
)

// checkAlerts reports how the hub's last try to reach each target went. It sends nothing.
func checkAlerts(ctx context.Context, c *api.Client) (findings []finding) {
	ctx, cancel := context.WithTimeout(ctx, checkTime)
	defer cancel()
	targets, err := c.AlertTargets(ctx)
	if p, refused := errors.AsType[*api.Problem](err); refused && p.Code == api.CodeNotFound {
		return nil // an older hub, which the check of versions names
	} else if err != nil {
		return []finding{failedWith("alerts", err, "Look at the hub's log.")}
	}
	for _, t := range targets {
		findings = append(findings, checkTarget(t))
	}
	return findings
}

func checkTarget(t api.AlertTarget) finding {
	check := fmt.Sprintf("alerts to %s at %s", t.Kind, t.Service)
	if t.Kind == api.TargetPush {
		check = fmt.Sprintf("alerts to %s (%s)", t.User, t.Device)
	}
	if t.TriedAt == nil {
		return passed(check, "nothing sent yet")
	}
	if t.State == api.TargetOK {
		return passed(check, "last delivered %s", ui.Ago(*t.TriedAt))
	}
	f := failed(check, ui.Ago(*t.TriedAt)+", "+t.Reason, t.Mend)
	if t.RetryAt != nil {
		f.Detail += "; paused until " + t.RetryAt.Local().Format(time.DateTime)
	}
	// A subscription also ends when a person removes the app, and a pause passes by itself.
	ended := t.Kind == api.TargetPush && t.State == api.TargetGone
	f.OK = ended || t.RetryAt != nil && t.RetryAt.Before(time.Now())
	return f
}
