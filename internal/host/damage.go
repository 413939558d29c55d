package host

import (
	"errors"
	"io/fs"
	"os"

	"github.com/reins/reins/internal/base/sqldb"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/home"
)

const dbFile = "host.db"

// Damage is a file without which a host cannot start, and how to mend it so that it stays the same host.
type Damage struct {
	Path  string
	Cause error
	Mend  string
}

// What names the file and its fault.
func (d *Damage) What() string {
	return d.Path + " is damaged (" + text.Line(d.Cause.Error(), 200) + ")"
}

func (d *Damage) Error() string { return d.What() + ". " + d.Mend }

func explainDB(dir home.Dir, err error) error {
	if !sqldb.Damaged(err) {
		return err
	}
	return &Damage{Path: dir.Path(dbFile), Cause: err, Mend: "Stop reins, move host.db, host.db-wal and host.db-shm out of that folder, " +
		"and start it again. Keep host.json, and do not pair again: it stays the same host, and a prompt resumes each of its sessions."}
}

func damagedCredential(dir home.Dir, err error) error {
	return &Damage{Path: dir.Path(credentialFile), Cause: err, Mend: "Leave it in place. If this machine runs the hub, `reins up` mends it. " +
		"Otherwise run `reins pair` on the hub, and here the command that it prints, with the --root and other flags of the first time. " +
		"The hub knows the host by its host.db, so it stays the same host."}
}

// CheckFiles returns the damage to a home's host.json and host.db. It changes neither.
func CheckFiles(dir home.Dir) (found []*Damage) {
	_, credentialErr := LoadCredential(dir)
	_, dbErr := Generation(dir)
	for _, err := range []error{credentialErr, dbErr} {
		if damage, ok := errors.AsType[*Damage](err); ok {
			found = append(found, damage)
		}
	}
	return found
}

// Generation returns the id of a home's host.db, which only its hub knows too.
func Generation(dir home.Dir) (generation string, err error) {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return "", err
	}
	if sqldb.Emptied(dir.Path(dbFile)) { // it is made anew, as a missing one is
		return "", os.ErrNotExist
	}
	db, err := sqldb.OpenSnapshot(dir.Path(dbFile), files, false)
	if err != nil {
		return "", explainDB(dir, err)
	}
	defer db.Close()
	if err = db.CheckPages(); err == nil {
		err = db.Get([]any{&generation}, `SELECT value FROM meta WHERE name = 'generation'`)
	}
	return generation, explainDB(dir, err)
}
