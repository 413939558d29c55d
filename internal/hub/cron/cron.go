// Package cron says when a line of a crontab next comes round, in a time zone.
//
// A time of day comes once a day, also when the clocks change: one that they skip comes as they jump, and one that they
// repeat comes the first time. A line for every hour goes by the time that passes, so it neither pauses nor bunches up.
package cron

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // a hub may run where there are no files of zones

	"github.com/robfig/cron/v3"

	"github.com/reins/reins/internal/base/lazy"
)

// Times are those of one line.
type Times struct {
	spec cron.SpecSchedule
	zone *time.Location
}

// Parse reads a line of five fields, or a word such as @daily, and the name of a zone.
func Parse(line, zone string) (Times, error) {
	location, err := time.LoadLocation(zone)
	if err != nil || zone == "" || zone == "Local" {
		return Times{}, fmt.Errorf("%.100q is no time zone; give one such as Europe/Berlin or UTC", zone)
	}
	spec, err := parseLine(strings.Fields(line))
	if err != nil {
		return Times{}, fmt.Errorf(`%.200q is no cron line (%w); give minute, hour, day, month and weekday, as in "30 2 * * mon-fri"`, line, err)
	}
	times := Times{*spec, location}
	if times.Next(time.Now()).IsZero() {
		return Times{}, fmt.Errorf("%.200q names a day that never comes", line)
	}
	return times, nil
}

// toSunday is a weekday of 7, or a range that ends there. The parser knows Sunday only as 0.
var toSunday = lazy.MustCompile(`(^|,)(?:([0-6]-)7|7)(,|$)`)

func parseLine(fields []string) (*cron.SpecSchedule, error) {
	if len(fields) == 5 {
		fields[4] = toSunday().ReplaceAllStringFunc(fields[4], func(days string) string {
			return strings.Replace(strings.Replace(days, "-7", "-6,7", 1), "7", "0", 1)
		})
	}
	line := strings.Join(fields, " ")
	if strings.Contains(line, "=") { // the parser would take a zone there, or panic
		return nil, errors.New("the zone is given apart")
	}
	parsed, err := cron.ParseStandard(line)
	if spec, ok := parsed.(*cron.SpecSchedule); ok || err != nil {
		return spec, err
	}
	return nil, errors.New("@every names no times")
}

// Zone returns the one that the line is read in.
func (t Times) Zone() *time.Location { return t.zone }

// Next returns the first time after another, or the zero time if there is none within years.
func (t Times) Next(after time.Time) time.Time {
	const everyHour = 1<<24 - 1
	spec := t.spec
	if spec.Hour&everyHour == everyHour {
		return t.nextByOffset(after)
	}
	spec.Location = time.UTC
	for face := spec.Next(t.faceAt(after)); !face.IsZero(); face = spec.Next(face) {
		if at := t.firstShowing(face); at.After(after) {
			return at
		}
	}
	return time.Time{}
}

// nextByOffset searches each stretch with one offset by itself. Given the zone, the parser's search loses a day whose midnight is skipped.
func (t Times) nextByOffset(after time.Time) time.Time {
	spec := t.spec
	for within := after; ; {
		_, end := within.In(t.zone).ZoneBounds()
		spec.Location = time.FixedZone("", int(t.offsetAt(within).Seconds()))
		if at := spec.Next(after); at.IsZero() || end.IsZero() || at.Before(end) {
			return at.UTC()
		}
		after, within = end.Add(-time.Second), end
	}
}

// faceAt returns what the zone's clocks show at a time, as a time in UTC.
func (t Times) faceAt(at time.Time) time.Time { return at.UTC().Add(t.offsetAt(at)) }

func (t Times) offsetAt(at time.Time) time.Duration {
	_, seconds := at.In(t.zone).Zone()
	return time.Duration(seconds) * time.Second
}

// firstShowing returns when the zone's clocks first show a face, or jump past it.
func (t Times) firstShowing(face time.Time) time.Time {
	const day = 24 * time.Hour
	byOldOffset, byNewOffset := face.Add(-t.offsetAt(face.Add(-day))), face.Add(-t.offsetAt(face.Add(day)))
	for _, at := range []time.Time{byOldOffset, byNewOffset} {
		if t.faceAt(at).Equal(face) {
			return at
		}
	}
	jump, _ := byOldOffset.In(t.zone).ZoneBounds()
	return jump.UTC()
}
