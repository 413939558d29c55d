package e2e_test

import (
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
)

func TestMesh_RoleWorkLeavesAHostThatIsOffline(t *testing.T) {
	testkit.FullOnly(t) // it waits for over a minute
	d := upDesk(t)
	laptop := d.machineFor()
	host := d.paste(laptop, "laptop")
	far := d.member("far", "--role", "worker", "--host", "laptop", "--cwd", laptop.Work)
	release := make(chan struct{})
	d.Must("send", far, "busy "+d.Model.Script(model.Reply(model.Hold(release), model.Text("done"))))
	d.awaitHeard("busy")
	work := d.tell("@worker", "THE-WORK")
	d.awaitFate(work, "far leased 1")
	host.Kill()
	d.awaitHost("laptop", false)

	near := d.member("near", "--role", "worker", "--cwd", d.Work)
	d.awaitFate(work, "near delivered 2")
	d.Wait(near, 0)
	d.same("marked as a repeat", d.Events(near, api.EventPeer)[0].Message.Repeat, true)

	// Its first holder, which had not read it, never does.
	laptop.Serve("host")
	d.awaitHost("laptop", true)
	d.Must("send", far, "next")
	d.AwaitRead(far)
	close(release)
	d.Wait(far, 0)
	d.same("what the first holder read", len(d.Events(far, api.EventPeer)), 0)
}
