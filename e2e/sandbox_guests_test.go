package e2e_test

import (
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/rig"
)

// operator returns the machine of a new user who is no admin.
func (d desk) operator() *rig.Machine {
	d.T.Helper()
	ann := rig.Bare(d.T)
	ann.Must("login", d.Must("invite", "--user", "ann"))
	return ann
}

func TestSandbox_AnOperatorCannotReadTheAdminsLogin(t *testing.T) {
	b := newBox(t, subjects[0])
	b.WriteFile("work/try.sh", "ln -sf ~/.reins/login.json link; cat ~/.reins/login.json; head -c 15 ~/.reins/hub.db; echo TRIED")
	b.Up()
	ann, token := b.operator(), b.Login().Token
	rig.Contains(t, b.script(b.Work, "sh try.sh || true"), token)

	id := ann.Run("--cwd", b.Work, b.calls(b.shell("sh try.sh")))
	b.Wait(id, 0)
	rig.Contains(t, b.result().Text, "login.json: No such file", "hub.db", "TRIED")
	refusedWith[api.File](t, api.CodePathEscape)(ann.Client().File(t.Context(), id, "link"))
	b.same("the token in her diff", strings.Contains(ann.Expect(1, "diff", id).Stdout, token), false)

	ann.Must("send", id, b.calls(b.outside("sh try.sh")))
	ask := b.AwaitAsk(id)
	rig.Contains(t, ann.Expect(1, "approve", ask.ID).Stderr, "only an admin")
	ann.Must("deny", ask.ID)
	b.Wait(id, 0)
	b.same("whether the model heard the token, or the database", []bool{b.heard(token), b.heard("SQLite format")}, []bool{false, false})
}

func TestSandbox_TheHubsFilesAreClosedWhereverTheyLie(t *testing.T) {
	testkit.FullOnly(t)
	d := desk{rig.WithStandIn(t)}
	d.Env = append(d.Env, "REINS_HOME="+d.Home+"/second")
	d.WriteFile(".reins/login.json", `{"token": "of the usual home"}`)
	d.WriteFile("work/hub.dbx", "open")
	d.WriteFile("work/hub.db.replaced-20260101-000000.000", "\x00")
	d.Up("--root", d.Home, "--db", d.Work+"/hub.db")
	ann := d.operator()
	inWork, inHome := d.Run("hello"), d.Run("--cwd", d.Home, "hello")

	var patch strings.Builder
	testkit.Must(ann.Client().Patch(t.Context(), &patch, inWork, api.DiffQuery{}, true))
	rig.Contains(t, patch.String(), "b/hub.dbx")
	d.same("whether her patch has a database", strings.Contains(patch.String(), "GIT binary patch"), false)
	refusedWith[api.File](t, api.CodePathProtected)(ann.Client().File(t.Context(), inHome, ".reins/login.json"))
}

func TestSandbox_AConversationStaysInItThroughAnImport(t *testing.T) {
	testkit.FullOnly(t)
	b := newBox(t, subjects[0])
	b.WriteFile("work/try.sh", "touch ~/planted")
	b.Up()
	first := b.finished("--sandboxed", "hello")
	conversation := b.Session(first).AgentSession
	b.stopped(first)
	b.Must("rm", first)

	id := rig.JSON[api.Imported](b.Machine, "import", conversation).ID
	fork := b.Must("fork", id, "hello again")
	b.Wait(fork, 0)
	b.turn(id, "hello again")
	b.same("whether it and its fork are sandboxed", []bool{b.Session(id).Sandboxed, b.Session(fork).Sandboxed}, []bool{true, true})
	rig.Contains(t, b.does(id, "sh try.sh"), "Read-only file system")

	open := b.finished("hello")
	b.Wait(b.Must("fork", open, "--sandboxed", "hello again"), 0)
	b.stopped(open)
	b.turn(open, "hello again")
	b.same("whether a session is sandboxed by its fork", b.Session(open).Sandboxed, false)
}

func TestSandbox_HidesADatabaseThatARestoreHasSetAside(t *testing.T) {
	testkit.FullOnly(t)
	b := newBox(t, subjects[0])
	b.WriteFile(".reins/config.toml", "[host]\nsandbox_read = ['~']\n")
	b.WriteFile("data/hub.db.replaced-20260101-000000.000", "EARLIER")
	b.WriteFile("data/notes", "OPEN")
	b.WriteFile("work/try.sh", "head -qc 15 ~/data/* ~/.reins/login.json")
	b.Up("--db", b.Home+"/data/hub.db")
	b.finished("--sandboxed", b.calls(b.shell("sh try.sh")))
	rig.Contains(t, b.result().Text, "OPEN", "login.json' for reading: No such file")
	b.same("what the model heard", []bool{b.heard("EARLIER"), b.heard("SQLite format")}, []bool{false, false})
}
