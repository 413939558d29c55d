package chaos_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/pg"
	"github.com/reins/reins/internal/testkit/rig"
	"github.com/reins/reins/internal/testkit/standin"
)

const (
	sqlite   = "sqlite"
	postgres = "postgres"
)

// noteCommand is the one program that the real Claude Code is made to run.
const noteCommand = `#!/bin/sh
echo "{\"what\": \"ran\", \"text\": \"note $*\"}" >>` + standin.RecordFile + `
echo "ran note $*"
`

// fleet is hubs and hosts in processes of their own, with a balancer on every path between them.
type fleet struct {
	t      *testing.T
	binary string   // in the place of reins, if any
	addrs  []string // of the hubs
	owner  *api.Client
	door   *rig.Proxy // the clients'
	hosts  []*host
	parts  []*part
	core   []*part // the hubs and their database

	victim func(*host) (run string) // whose files may be damaged
}

type host struct {
	*rig.Machine
	name string
	real bool // its agent is Claude Code

	reboots bool
}

// part is something that can break, in one way at a time.
type part struct {
	faults []fault
	mend   func() // set while it is broken
	until  int    // the fault after which it is mended
}

type fault struct {
	name  string
	apply func() (mend func())
}

func startFleet(t *testing.T, engine, binary string) *fleet {
	f := startHubs(t, engine, binary)
	for i, m := range []*rig.Machine{rig.WithStandIn(t), rig.WithStandIn(t), rig.New(t)} {
		h := &host{Machine: m, name: "h" + strconv.Itoa(i), real: i == 2, reboots: i == 1}
		daemon := f.addHost(h)
		if !h.real {
			f.addDamage(h, daemon)
		}
	}
	f.awaitHosts()
	return f
}

func (f *fleet) install(m *rig.Machine) *rig.Machine {
	if f.binary != "" {
		m.Link("reins", f.binary)
	}
	return m
}

func startHubs(t *testing.T, engine, binary string) *fleet {
	f := &fleet{t: t, binary: binary}
	hubs := []*rig.Machine{f.install(rig.Bare(t))}
	if engine == postgres {
		hubs = append(hubs, f.install(rig.Bare(t)), f.install(rig.Bare(t)))
		f.addReplicas(hubs)
	} else {
		start := func() *rig.Daemon { return hubs[0].Hub() }
		f.core = []*part{f.addDaemon("hub", start(), start)}
		f.parts = append(f.parts, f.core...) // twice as likely as a host
	}
	for _, m := range hubs {
		f.addrs, f.owner = append(f.addrs, m.Addr), m.Client()
	}
	f.door, _ = f.addPath("client path", f.addrs...)
	return f
}

// addHost returns the part that is its daemon.
func (f *fleet) addHost(h *host, flags ...string) *part {
	m := f.install(h.Machine)
	m.WriteFile("bin/note", noteCommand)
	code, err := f.owner.CreatePairCode(f.t.Context())
	testkit.Check(f.t, err)
	link, _ := f.addPath("link", f.addrs...)
	first := m.Serve(append([]string{"host", "--hub", "http://" + link.Addr, "--code", code.Code, "--name", h.name}, flags...)...)
	p := f.addDaemon("host", first, func() *rig.Daemon { return m.Serve("host") })
	if h.reboots {
		f.addReboot(h, p)
	}
	f.hosts = append(f.hosts, h)
	return p
}

func (f *fleet) awaitHosts() {
	testkit.Eventually(f.t, "the hosts to come", func() bool {
		hosts, err := f.owner.Hosts(f.t.Context())
		return err == nil && !slices.ContainsFunc(hosts, func(h api.Host) bool { return !h.Online })
	})
	f.t.Cleanup(f.mendAll) // a stalled proxy would never end
}

func (f *fleet) addReplicas(machines []*rig.Machine) {
	server, url := pg.Start(f.t)
	down := func(stop func() error) func() func() {
		return func() func() {
			testkit.Check(f.t, stop())
			return func() { testkit.Check(f.t, server.Resume()) }
		}
	}
	database := &part{faults: []fault{{"database crashed", down(server.Crash)}, {"database stopped", down(server.Stop)}}}
	f.parts, f.core = append(f.parts, database, database), []*part{database}
	for _, m := range machines {
		proxy, path := f.addPath("database path", server.Addr)
		start := func() *rig.Daemon {
			// A hub does not start without its database.
			database.repair()
			path.repair()
			return m.Hub("--db", strings.Replace(url, server.Addr, proxy.Addr, 1))
		}
		f.core = append(f.core, f.addDaemon("replica", start(), start))
	}
}

func (f *fleet) addDaemon(name string, d *rig.Daemon, start func() *rig.Daemon) *part {
	kill := fault{name + " killed", func() func() {
		d.Kill()
		return func() { d = start() }
	}}
	p := &part{faults: []fault{kill, kill, kill, {name + " frozen", func() func() { return d.Freeze() }}}}
	f.parts = append(f.parts, p)
	return p
}

// addReboot adds a fault that kills a host with all its keepers and agents, and the hubs and their database with them.
func (f *fleet) addReboot(h *host, daemon *part) {
	f.parts = append(f.parts, &part{faults: []fault{{"reboot", func() func() {
		all := append(slices.Clone(f.core), daemon)
		for _, p := range all {
			p.repair()
		}
		for _, p := range slices.Backward(all) {
			p.mend, p.until = p.faults[0].apply(), math.MaxInt
		}
		h.Reboot()
		return func() {
			for _, p := range all {
				p.repair()
			}
		}
	}}}})
}

func (f *fleet) addPath(name string, targets ...string) (*rig.Proxy, *part) {
	p := rig.NewBalancer(f.t, targets...)
	f.parts = append(f.parts, &part{faults: []fault{
		{name + " cut", func() func() { p.Cut(); return p.Restore }},
		{name + " stalled", p.Stall},
		// What was sent in the meantime is lost, and neither end knows how much.
		{name + " stalled and cut", func() func() {
			resume := p.Stall()
			return func() { p.Cut(); resume(); p.Restore() }
		}},
		{name + " half open", func() func() { p.Strand(); return func() {} }},
	}})
	return p, f.parts[len(f.parts)-1]
}

// shake makes n faults, in an order that depends only on the seed. They come in
// storms, within which they overlap. After each, the work must advance.
func (f *fleet) shake(n int, advance func() bool) tally {
	random, done := rand.New(rand.NewPCG(*seed, 0)), tally{}
	for i := 0; i < n; {
		if !advance() {
			break
		}
		for end := min(n, i+1+random.IntN(6)); i < end; i++ {
			p := f.parts[random.IntN(len(f.parts))]
			p.repair()
			fault := p.faults[random.IntN(len(p.faults))]
			p.mend, p.until = fault.apply(), i+random.IntN(3)
			done[fault.name]++
			time.Sleep(time.Duration(random.IntN(150)) * time.Millisecond) // varies the crossings; nothing waits on it
			for _, p := range f.parts {
				if p.until <= i {
					p.repair()
				}
			}
		}
		f.mendAll()
	}
	return done
}

func (p *part) repair() {
	if mend := p.mend; mend != nil {
		p.mend = nil
		mend()
	}
}

func (f *fleet) mendAll() {
	for _, p := range f.parts {
		p.repair()
	}
}
