package ledger

import (
	"github.com/reins/reins/internal/hub/dialect"
	"github.com/reins/reins/internal/hub/protocol9/commands"
	"github.com/reins/reins/internal/hub/store"
)

// The ledger chooses a dialect here, and nowhere else asks what a host speaks.

// dialectOfHost returns the one in which the host last connected, or else paired.
func dialectOfHost(host *store.Host) dialect.Dialect {
	if host.Plain {
		return commands.Dialect{}
	}
	return dialect.Reins{}
}

// dialectOfRun returns the one in which the run was started.
func dialectOfRun(run *store.Run) dialect.Dialect {
	if commands.Owns(run) {
		return commands.Dialect{}
	}
	return dialect.Reins{}
}

func (rw *rows) dialect() dialect.Dialect { return dialectOfRun(rw.run) }

// commanded returns the run as a dialect sees it.
func (rw *rows) commanded() dialect.Run {
	return dialect.Run{Run: rw.run, Tx: rw.tx, Owner: rw.s, Prompts: promptQueue{rw}, Settings: settingChanges{rw}}
}
