package e2e_test

import (
	"encoding/json"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

const (
	deployToken = "k3jx9qzlm2vb8rt5yw1hn7cd4fg6"
	deployMark  = "‹masked DEPLOY_TOKEN›"
)

// filesWith returns the files of the reins home that start with a name and hold some text.
func (d desk) filesWith(text, start string) (names []string) {
	root := filepath.Join(d.Home, ".reins")
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error { // files come and go meanwhile
		if name := strings.TrimPrefix(path, root+"/"); err == nil && entry.Type().IsRegular() && strings.HasPrefix(name, start) {
			if data, _ := os.ReadFile(path); strings.Contains(string(data), text) {
				names = append(names, name)
			}
		}
		return nil
	})
	return names
}

// keepsSecret fails if the hub has a value, wherever it may have put that.
func (d desk) keepsSecret(id, value string) {
	d.T.Helper()
	log := fetch[json.RawMessage](d.Machine, d.Login().Token, "GET /api/v1/sessions/"+id+"/events?native=true&limit=1000", "", 200)
	for name, text := range map[string]string{"the log": string(log), "the audit": d.Must("audit", "export"), "the session": d.Must("show", id, "--json")} {
		if at := strings.Index(text, value); at >= 0 {
			d.T.Errorf("%s has the secret: …%s", name, text[max(at-200, 0):at+len(value)])
		}
	}
	d.same("the hub's files with the secret", d.filesWith(value, "hub.db"), []string(nil))
}

func TestSecrets_AreMaskedInTheLogAndNeverForTheAgent(t *testing.T) {
	d := newDesk(t)
	const fromSettings = "w8e7r6t5y4u3i2o1p0a9s8d7"
	d.WriteFile(".claude/settings.json", `{"env": {"OTHER_API_KEY": "`+fromSettings+`"}}`)
	hook := newReceiver(t, http.StatusOK)
	d.WriteFile(".reins/config.toml", "[[notify]]\nwebhook = \""+hook.url+"\"\nsecret = \"whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSwMfKQ9r8GKYqr\"\n")
	clean := d.Env
	d.Env = append(d.Env, "DEPLOY_TOKEN="+deployToken)
	up := d.Up()
	following, streamed := make(chan struct{}), make(chan struct{})
	id := d.Run(d.Model.Script(
		shellStep("PGPASSWORD=hunter2 tee key.txt <<<"+deployToken+"; env"),
		model.Reply(questionCall([]string{"Which?", "use " + deployToken, "none"})),
		model.Reply(model.Hold(following), model.Chunks("It is "+deployToken[:5], deployToken[5:11], deployToken[11:]+", truly."),
			model.Hold(streamed), model.Text(strings.Repeat("long ", 20_000)+deployToken)),
	))
	ask := d.AwaitAsk(id)
	d.same("the card", ask.Tool.Command, "PGPASSWORD=hunter2 tee key.txt <<<"+deployMark+"; env")
	var alert api.Alert
	testkit.Check(t, json.Unmarshal(hook.next().body, &alert))
	d.same("the alert", alert.Body, "Allow Bash? PGPASSWORD=‹masked› tee key.txt <<<‹masked›; env")

	// A host that adopts the agent need not have its variables.
	up.Kill()
	d.Env = clean
	d.Up()
	d.Must("approve", ask.ID)
	d.AwaitAskState(ask.ID, api.AskDelivered)
	question := d.AwaitAsk(id)
	rig.Contains(t, d.result().Text, "DEPLOY_TOKEN="+deployToken, fromSettings)
	testkit.Must(d.Client().Answer(t.Context(), question.ID, api.Answer{Answers: map[string][]string{"q1": {"o1"}}}))

	var live string
	for update, err := range d.Client().Follow(t.Context(), id, api.FollowOptions{}) {
		testkit.Check(t, err)
		if update.Session != nil && following != nil {
			close(following)
			following = nil
		} else if update.Delta != nil {
			d.same("a delta's offset", update.Delta.Offset, len(live))
			if live += update.Delta.Text; strings.HasSuffix(live, "truly.") {
				break
			}
		}
	}
	d.same("the text as it was written", live, "It is "+deployMark+", truly.")
	close(streamed)
	d.Wait(id, 0)
	rig.Contains(t, d.result().Text, "use "+deployToken)
	rig.Contains(t, d.Texts(id, api.EventToolResult)[0], "DEPLOY_TOKEN="+deployMark, "OTHER_API_KEY=‹masked OTHER_API_KEY›")
	long := d.Events(id, api.EventMessage)[1].Blob
	body := visit(t, http.DefaultClient, "GET http://"+d.Addr+"/api/v1/blobs/"+long.ID, "", "Authorization", "Bearer "+d.Login().Token).Text
	d.same("the long message", []any{int64(len(body)), body[100_000:]}, []any{long.Size, deployMark})
	d.keepsSecret(id, deployToken)
	d.keepsSecret(id, fromSettings)
	rig.Contains(t, d.Must("diff", id), "+"+deployToken)

	// Nor does an import bring them.
	conversation := d.Session(id).AgentSession
	d.Must("rm", id)
	d.AwaitNoRuns()
	imported := d.Must("import", conversation)
	rig.Contains(t, d.Texts(imported, api.EventToolResult)[0], "OTHER_API_KEY=‹masked›")
	d.keepsSecret(imported, fromSettings)
}

func TestSecrets_AreMaskedInTheMesh(t *testing.T) {
	d := newDesk(t)
	d.Env = append(d.Env, "DEPLOY_TOKEN="+deployToken)
	d.Up()
	id := d.finished("--name", "ann", d.calls(meshCall("send", "to", "#general", "text", "use "+deployToken)))
	rig.Contains(t, d.Must("messages"), "use "+deployMark)
	d.keepsSecret(id, deployToken)
}

func TestSecrets_AreMaskedInAFailure(t *testing.T) {
	d := desk{rig.Bare(t)}
	d.Link("claude", d.WriteFile("broken", "#!/bin/sh\necho \"bad: $DEPLOY_TOKEN\"; echo \"refused: $DEPLOY_TOKEN\" >&2; exit 1\n"))
	testkit.Check(t, os.Chmod(filepath.Join(d.Home, "broken"), 0o700))
	d.Env = append(d.Env, "DEPLOY_TOKEN="+deployToken)
	d.Up()
	id := d.Run("hello")
	rig.Contains(t, d.AwaitStatus(id, api.StatusFailed).Failure.Message, "refused: "+deployMark)
	d.keepsSecret(id, deployToken)
	_, err := d.Client().Models(t.Context(), api.ModelQuery{})
	rig.Contains(t, err.Error(), "refused: "+deployMark)
}

func TestRemove_ClearsTheHostsFiles(t *testing.T) {
	d := upDesk(t)
	kept := d.finished("the other session")
	id := d.Run("zebraprompt " + d.Model.Script(shellStep("touch zebracall"), model.Reply(model.Text("zebrareply "+strings.Repeat("zebra ", 20_000)))))
	d.Must("approve", d.AwaitAsk(id).ID, "--similar", "session", "--yes")
	d.Wait(id, 0)
	if len(d.filesWith("zebra", "host.db")) == 0 || len(d.filesWith("zebra", "runs/")) == 0 {
		t.Fatalf("the host has not stored it where this test looks, but in %q", d.filesWith("zebra", ""))
	}
	d.Must("rm", id)
	defer func() { t.Log("it is in", d.filesWith("zebra", "")) }()
	testkit.Eventually(t, "no file to hold the session's text", func() bool { return d.filesWith("zebra", "") == nil })
	d.sent(d.turn(kept, "AGAIN"), 1, "the other session", "AGAIN")
}

func TestRemove_ClearsWhatWaitsForAnOfflineHost(t *testing.T) {
	d := desk{rig.WithStandIn(t)}
	m := startSplit(d.Machine)
	m.host.Kill()
	d.AwaitOnline(false)
	id := d.Run("--system-prompt", "zebra", "hello")
	d.Must("rm", "--force", id)
	testkit.Eventually(t, "no file to hold the system prompt", func() bool { return d.filesWith("zebra", "") == nil })
	d.Serve("host")
	d.Wait(d.Run("the next"), 0)
	testkit.Eventually(t, "the removed run to give its place back", func() bool { return rig.JSON[[]api.Host](d.Machine, "hosts")[0].Sessions == 1 })
}

// The answer comes through the hook, as the dialog drops keys now and then. The transcript has it as it would from the desk.
func TestSecrets_AnAnswerIsNotTakenFromTheTranscript(t *testing.T) {
	d := nativeDesk(t)
	d.Up()
	s := d.sit()
	ask := s.dialog(d.calls(questionCall([]string{"Which password?", "Old", "New"})), "Which password?")
	d.Must("answer", ask.ID, "q1=hunter2")
	testkit.Eventually(t, "the result", func() bool { return len(d.Texts(s.id, api.EventToolResult)) == 1 })
	s.rest()
	rig.Contains(t, d.result().Text, "hunter2")
	rig.Contains(t, d.Texts(s.id, api.EventToolResult)[0], "not in this log")
	d.same("the agent's own lines have it", strings.Contains(d.Must("logs", "--native", s.id), "hunter2"), false)
}
