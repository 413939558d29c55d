package cron

import (
	"strings"
	"testing"
	"time"

	"github.com/reins/reins/internal/testkit"
)

func TestNext_ThroughChangesOfTheClocks(t *testing.T) {
	const layout = "Jan 2 15:04 -0700"
	for _, tc := range []struct{ line, zone, from, want string }{
		{"30 2 * * *", "Europe/Berlin", "2027-03-27T00:00:00Z", "Mar 27 02:30 +0100, Mar 28 03:00 +0200, Mar 29 02:30 +0200"},
		{"30 2 * * *", "Europe/Berlin", "2027-10-30T12:00:00Z", "Oct 31 02:30 +0200, Nov 1 02:30 +0100"},
		{"30 2 * * *", "Europe/Berlin", "2027-10-31T01:10:00Z", "Nov 1 02:30 +0100"}, // from within the repeated hour
		{"0,30 2,3 * * *", "America/New_York", "2027-03-14T05:00:00Z", "Mar 14 03:00 -0400, Mar 14 03:30 -0400, Mar 15 02:00 -0400"},
		{"@hourly", "Europe/Berlin", "2027-10-30T23:30:00Z", "Oct 31 02:00 +0200, Oct 31 02:00 +0100, Oct 31 03:00 +0100"},
		{"*/30 * * * *", "Europe/Berlin", "2027-03-28T00:10:00Z", "Mar 28 01:30 +0100, Mar 28 03:00 +0200"},
		{"@daily", "America/Santiago", "2026-09-05T12:00:00Z", "Sep 6 01:00 -0300, Sep 7 00:00 -0300"}, // midnight is skipped
		{"15 2 * * *", "Australia/Lord_Howe", "2027-10-02T00:00:00Z", "Oct 3 02:30 +1100, Oct 4 02:15 +1100"},
		{"15 * * * fri", "Africa/Cairo", "2027-04-28T00:00:00Z", "Apr 30 01:15 +0300, Apr 30 02:15 +0300"},
		{"0 0 * * 6-7", "UTC", "2027-01-01T12:00:00Z", "Jan 2 00:00 +0000, Jan 3 00:00 +0000, Jan 9 00:00 +0000"},
		{"0 0 7 * 7", "UTC", "2027-01-01T12:00:00Z", "Jan 3 00:00 +0000, Jan 7 00:00 +0000"},
		{" 0\t9  * * MON-fri\r\n", "Asia/Kathmandu", "2027-01-01T12:00:00Z", "Jan 4 09:00 +0545, Jan 5 09:00 +0545"},
	} {
		times, at := testkit.Must(Parse(tc.line, tc.zone)), testkit.Must(time.Parse(time.RFC3339, tc.from))
		var got []string
		for range strings.SplitSeq(tc.want, ",") {
			at = times.Next(at)
			got = append(got, at.In(times.Zone()).Format(layout))
		}
		testkit.Same(t, tc.line+" in "+tc.zone, strings.Join(got, ", "), tc.want)
	}
}

func TestParse_Refuses(t *testing.T) {
	for _, tc := range [][3]string{
		{"", "UTC", "no cron line"},
		{"* * * *", "UTC", "no cron line"},
		{"0 0 2 * * *", "UTC", "no cron line"},
		{"61 * * * *", "UTC", "61"},
		{"TZ=UTC", "UTC", "given apart"},
		{"@every 1s", "UTC", "names no times"},
		{"0 0 30 2 *", "UTC", "never comes"},
		{"@daily", "", "no time zone"},
		{"@daily", "Local", "no time zone"},
		{"@daily", "Europe/Berlim", "no time zone"},
		{"@daily", "../etc/passwd", "no time zone"},
	} {
		if _, err := Parse(tc[0], tc[1]); err == nil || !strings.Contains(err.Error(), tc[2]) {
			t.Errorf("%q in %q: got %v, want %q", tc[0], tc[1], err, tc[2])
		}
	}
}
