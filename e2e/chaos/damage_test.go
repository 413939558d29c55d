package chaos_test

import (
	"database/sql"
	"os"
	"path/filepath"

	"github.com/reins/reins/internal/testkit"
)

// addDamage adds faults that kill a host, and damage what it has of one run before it starts again.
func (f *fleet) addDamage(h *host, p *part) {
	kill := p.faults[0]
	home := filepath.Join(h.Home, ".reins")
	damaging := func(name string, damage func(run string)) fault {
		return fault{name, func() func() {
			restart := kill.apply()
			if run := f.victim(h); run != "" {
				damage(run)
			}
			return restart
		}}
	}
	checkpoint := damaging("checkpoint garbled", func(run string) {
		db := testkit.Must(sql.Open("sqlite", filepath.Join(home, "host.db")))
		defer db.Close()
		testkit.Must(db.Exec(`UPDATE runs SET checkpoint = substr(checkpoint, 1, length(checkpoint) / 2) WHERE id = $1`, run))
	})
	journal := damaging("journal cut", func(run string) {
		for _, segment := range testkit.Must(filepath.Glob(filepath.Join(home, "runs", run, "journal-*"))) {
			if info, err := os.Stat(segment); err == nil {
				testkit.Check(f.t, os.Truncate(segment, info.Size()*9/10))
			}
		}
	})
	p.faults = append(p.faults, checkpoint, journal)
}
