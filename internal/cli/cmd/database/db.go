package database

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reins/reins/internal/base/disk"
	"github.com/reins/reins/internal/base/sqldb"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/ui"
	"github.com/reins/reins/internal/daemon"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/hub/backup"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/keeper"
)

// options is what a db command works on.
type options struct {
	stdio    *cmdutil.IO
	home     home.Dir
	database string
	arg      string // FILE or URL
	asJSON   bool
}

func dbCommand(stdio *cmdutil.IO) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "db",
		Short: "Back up, restore or move the hub's database",
		Long:  `Back up, restore or move the hub's database. Run these on the hub's machine.`,
		Args:  cmdutil.Takes(),
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(backupCommand(stdio), restoreCommand(stdio), copyCommand(stdio))
	return cmd
}

func backupCommand(stdio *cmdutil.IO) *cobra.Command {
	o := &options{stdio: stdio}
	return o.command(o.backup, &cobra.Command{
		Use:   "backup FILE",
		Short: "Write the database to a new file, while the hub runs or not",
		Long: `Write the database to a new file, while the hub runs or not. The file holds
every log: keep it private.`,
		Args: cmdutil.Takes("FILE"),
	})
}

func restoreCommand(stdio *cmdutil.IO) *cobra.Command {
	o := &options{stdio: stdio}
	var how backup.Options
	cmd := o.command(func(ctx context.Context) error { return o.restore(ctx, how) }, &cobra.Command{
		Use:   "restore FILE",
		Short: "Put a backup in the place of the database, while no hub runs",
		Long: `Put a backup in the place of the database, while no hub runs. A file that was
there is kept beside it; a PostgreSQL database must be empty.

Agents that ran are ended, and a prompt resumes each. Access that was taken away
after the backup stays so. If the old database cannot say what that was,
everybody is signed out, and each host is held off until an admin lets it back
in with reins hosts admit. On PostgreSQL the old database is another one: name
it with --replaces.`,
		Args: cmdutil.Takes("FILE"),
	})
	cmd.Flags().StringVar(&how.Replaces, "replaces", "",
		"the database that the hub had last, as a path or `URL`, if that is not the one restored to; it is only read")
	cmd.Flags().BoolVar(&how.KeepTokens, "keep-tokens", false,
		"without the old database, sign nobody out; tokens revoked after the backup then work again")
	return cmd
}

func copyCommand(stdio *cmdutil.IO) *cobra.Command {
	o := &options{stdio: stdio}
	return o.command(o.copy, &cobra.Command{
		Use:   "copy URL",
		Short: "Move a stopped SQLite hub to an empty PostgreSQL database",
		Long: `Move a SQLite hub that has stopped to an empty PostgreSQL database, such as
postgres://reins@db.example.com/reins. Agents may run meanwhile, and nobody
signs in again.`,
		Args: cmdutil.Takes("URL"),
	})
}

// command completes a subcommand with the flags that all have, and finds the database before it calls run.
func (o *options) command(run func(context.Context) error, cmd *cobra.Command) *cobra.Command {
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if os.Getenv(keeper.EnvRun) != "" {
			return errors.New("this is inside an agent that reins runs (REINS_RUN is set), which may not use the hub's database")
		}
		if o.home, err = home.Find(); err != nil {
			return err
		}
		config, err := o.home.LoadConfig()
		if err != nil {
			return err
		}
		if o.database, err = daemon.Database(o.home, cmp.Or(o.database, config.Hub.DB)); err != nil {
			return err
		}
		o.arg = strings.TrimSpace(args[0])
		switch err = run(cmd.Context()); {
		case errors.Is(err, sqldb.ErrInUse):
			return fmt.Errorf("%w. Stop the hub first, with Ctrl-C or `kill $(cat %s)`, which agents outlive", err, o.home.Path("hub.pid"))
		case disk.Full(err):
			return errors.New("the disk that was being written is full, so nothing was changed. " +
				"A copy takes about as much room as the database")
		}
		return err
	}
	cmd.Flags().StringVar(&o.database, "db", "",
		"the hub's database, as a path or `URL` (default: as in the settings, else hub.db in the reins home)")
	cmdutil.JSONFlag(cmd, &o.asJSON)
	return cmd
}

func (o *options) file() (string, error) {
	if o.arg == "-" || strings.Contains(o.arg, "://") {
		return "", cmdutil.Usagef("FILE must be the path of a file; the hub's database goes after --db")
	}
	return filepath.Abs(o.arg)
}

// checkSource names the likely cause of a file that is missing, and refuses one that is stale.
func (o *options) checkSource() error {
	if err := backup.RefuseMoved(o.database); err != nil {
		return err
	}
	if _, err := os.Stat(o.database); !sqldb.IsPostgres(o.database) && errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("there is no %s: run this on the hub's machine, and give it the --db that the hub has", o.database)
	}
	return nil
}

// contents describes a copy, after a warning if it has a broken audit.
func (o *options) contents(c store.Copied) string {
	if !c.Audit.OK {
		o.stdio.Notef("The audit was broken already, and is copied as it is. %s", c.Audit.Problem)
	}
	return fmt.Sprintf("%s, %s and %s of the audit", ui.Count(int(c.Tables["sessions"]), "session"),
		ui.Count(int(c.Tables["events"]), "event"), ui.Count(int(c.Tables["audit"]), "row"))
}

func (o *options) backup(ctx context.Context) error {
	file, err := o.file()
	if err = cmp.Or(err, o.checkSource()); err != nil {
		return err
	}
	copied, err := backup.Save(ctx, o.database, file)
	if err != nil {
		return err
	}
	what := o.contents(copied)
	if !o.asJSON {
		return o.stdio.Printf("Saved %s in %s.", what, file)
	}
	return o.stdio.PrintJSON(copied)
}

func (o *options) copy(ctx context.Context) error {
	switch {
	case !sqldb.IsPostgres(o.arg):
		return cmdutil.Usagef("URL must be like postgres://USER@HOST/NAME; `reins db backup` copies to a file")
	case sqldb.IsPostgres(o.database):
		return cmdutil.Usagef("the hub's database is on PostgreSQL already; " +
			"give --db the SQLite file to copy from, or use `reins db backup` and `reins db restore`")
	}
	if err := o.checkSource(); err != nil {
		return err
	}
	copied, err := backup.Move(ctx, o.database, o.arg)
	if err != nil {
		return err
	}
	what := o.contents(copied)
	if !o.asJSON {
		return o.stdio.Printf("Copied and checked %s.\n"+
			"Start the hub with that URL as --db, or as hub.db in config.toml. %s is no longer used.", what, o.database)
	}
	return o.stdio.PrintJSON(copied)
}

func (o *options) restore(ctx context.Context, opts backup.Options) error {
	file, err := o.file()
	if err != nil {
		return err
	}
	if file == o.database {
		return cmdutil.Usagef("FILE is the hub's database itself; give a backup")
	}
	if info, err := os.Stat(file); errors.Is(err, os.ErrNotExist) || err == nil && info.IsDir() {
		return fmt.Errorf("there is no file %s", file)
	}
	if err := o.home.Ensure(); err != nil {
		return err
	}
	opts.Scratch = string(o.home)
	if opts.Replaces != "" {
		if opts.Replaces, err = daemon.Database(o.home, opts.Replaces); err != nil {
			return err
		} else if opts.Replaces == file {
			return cmdutil.Usagef("--replaces is the backup itself; give the database that the hub had last")
		}
	}
	r, err := backup.Restore(ctx, file, o.database, opts)
	if err != nil {
		return err
	}
	lines := []string{"Restored " + o.contents(r.Copied) + "."}
	if o.asJSON {
		return o.stdio.PrintJSON(r)
	}
	add := func(applies bool, format string, args ...any) {
		if applies {
			lines = append(lines, fmt.Sprintf(format, args...))
		}
	}
	add(r.Replaced != "", "The database that was there is now %s.", r.Replaced)
	add(r.RunsEnded > 0, "%s ended by this. A prompt resumes a session.", ui.Counted(r.RunsEnded, "run is", "runs are"))
	add(r.SessionsLost > 0, "%s started after the backup. `reins import` brings a conversation back.",
		ui.Counted(r.SessionsLost, "missing session was", "missing sessions were"))
	add(len(r.HostsLost) > 0, "These hosts joined after the backup, and need `reins pair` again: %s.", ui.Cell(r.HostsLost))
	add(r.Blind == "" && r.TokensRevoked > 0, "%s revoked after the backup, and stays so.",
		ui.Counted(r.TokensRevoked, "token was", "tokens were"))
	add(r.Blind != "", "What was revoked after the backup is not known (%s). Check `reins users` and `reins policy show`.", r.Blind)
	add(len(r.HostsHeld) > 0,
		"These hosts are held off: %s. `reins hosts admit HOST` lets one back in, and `reins up` its own.", ui.Cell(r.HostsHeld))
	add(r.Blind != "" && opts.KeepTokens, "All of the backup's tokens work: check `reins token ls` too.")
	add(r.Blind != "" && !opts.KeepTokens, "Everybody is signed out: `reins invite` and `reins token create` let them in again.")
	return o.stdio.Printf("%s\nNow start the hub.", strings.Join(lines, "\n"))
}
