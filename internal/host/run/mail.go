package run

import (
	"slices"
	"strconv"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/mesh"
)

// InboxCarrier starts the id of a call of the inbox tool, as a carrier of letters.
const InboxCarrier = agent.MailCarrier + "inbox-"

type mailState struct {
	Mail     []letter `json:"mail,omitempty"`
	Carriers int      `json:"carriers,omitempty"` // how many prompts have been made for letters alone
}

// letter is a peer's message that the run has a lease on.
type letter struct {
	mesh.Letter
	Seq     int64  `json:"seq"`               // of its command, which orders it among prompts
	Carrier string `json:"carrier,omitempty"` // empty until it is on its way to the agent
}

// Mailbox gets peers' messages to the agent. Each is tied to one carrier: a prompt, a hook's reply or a call of
// the inbox tool. Only that carrier's outcome settles it, so overlapping hooks cannot confirm each other's messages.
//
// Where a method takes "before", it leaves alone the letters that came with that command or a later one.
type Mailbox struct {
	*mailState
	run       string
	step      *Step
	agent     *Agent
	defuse    func(string) string // may be nil
	notes     func() string       // takes what reins itself has for the agent, which goes with the letters
	undone    func() string       // likewise, of turns that were undone
	restarted bool                // and no step has been taken since
}

// takesMail is so for a terminal too, which may come to be a member's, and in a sandbox, for its notes.
func (cp *Checkpoint) takesMail() bool {
	return cp.Member != nil || cp.Terminal != nil || cp.Confinement.Sandboxed
}

// firstQueued returns the first command that letters must not overtake.
func (cp *Checkpoint) firstQueued() int64 {
	first := cp.Received + 1
	for _, q := range cp.Queue {
		first = min(first, q.Seq)
	}
	return first
}

func (m *Mailbox) take(seq int64, mail *link.Mail) {
	m.Mail = slices.DeleteFunc(m.Mail, func(l letter) bool { return l.Carrier == "" && slices.Contains(mail.Withdrawn, l.Ref) })
	for _, l := range mail.Letters {
		m.Mail = append(m.Mail, letter{Letter: l, Seq: seq})
	}
}

// waiting returns the letters that have no carrier.
func (m *Mailbox) waiting(before int64) (letters []*letter) {
	for i := range m.Mail {
		if l := &m.Mail[i]; l.Carrier == "" && l.Seq < before {
			letters = append(letters, l)
		}
	}
	return letters
}

// Load ties as many letters as fit to a carrier, and returns the text that shows them.
// The carrier's outcome is to be reported as that of a prompt with its id.
func (m *Mailbox) Load(carrier string, before int64) string {
	waiting := m.waiting(before)
	letters := make([]mesh.Letter, len(waiting))
	for i, l := range waiting {
		letters[i] = l.Letter
	}
	block, taken := mesh.Block(letters)
	for _, l := range waiting[:taken] {
		l.Carrier = carrier
	}
	return m.undone() + m.notes() + block
}

// loadPrompt is Load for a carrier that is a prompt.
func (m *Mailbox) loadPrompt(id string, before int64) string { return m.defused(m.Load(id, before)) }

func (m *Mailbox) defused(text string) string {
	if m.defuse == nil {
		return text
	}
	return m.defuse(text)
}

// attach gives a prompt the letters that came before it, unless the agent's hooks do that.
func (m *Mailbox) attach(p agent.Prompt, before int64) agent.Prompt {
	_, byHooks := m.agent.Controls.(agent.Waker)
	if byHooks || strings.HasPrefix(strings.TrimSpace(p.Text), "/") { // a command's files go nowhere
		return p
	}
	prepend := func(name, text string) {
		if text != "" {
			p.Files = slices.Insert(p.Files, 0, agent.File{Name: name, MediaType: "text/plain", Data: []byte(text)})
		}
	}
	prepend("undo.txt", m.defused(m.undone()))
	prepend("sandbox.txt", m.defused(m.notes()))
	prepend("peer-messages.txt", m.loadPrompt(p.ID, before))
	return p
}

// wakes reports whether a letter that waits asks for a turn of its own.
func (m *Mailbox) wakes(before int64) bool {
	return slices.ContainsFunc(m.waiting(before), func(l *letter) bool { return l.Wakes })
}

// wakeAgent starts that turn.
func (m *Mailbox) wakeAgent(before int64) {
	if waker, byHooks := m.agent.Controls.(agent.Waker); byHooks {
		if !waker.Wake(&m.step.Output) {
			m.refuse("The terminal could not be woken.")
		}
		return
	}
	m.Carriers++
	id := agent.MailCarrier + m.run + "-" + strconv.Itoa(m.Carriers)
	m.agent.Prompt(agent.Prompt{ID: id, Text: m.loadPrompt(id, before), Literal: true}, &m.step.Output)
}

// refuse gives up the letters that would wake the agent.
func (m *Mailbox) refuse(why string) { m.refuseSome(why, func(letter) bool { return true }) }

func (m *Mailbox) refuseSome(why string, which func(letter) bool) {
	refs := m.remove(func(l letter) bool { return l.Wakes && l.Carrier == "" && which(l) })
	if len(refs) > 0 {
		m.step.Report(agent.Report{Mailed: &agent.Mailed{Refs: refs, Failure: why, Final: true}})
	}
}

func (m *Mailbox) remove(which func(letter) bool) (refs []int64) {
	m.Mail = slices.DeleteFunc(m.Mail, func(l letter) bool {
		goes := which(l)
		if goes {
			refs = append(refs, l.Ref)
		}
		return goes
	})
	return refs
}

// settle turns what became of each carrier in the step into the verdict on its letters.
func (m *Mailbox) settle() {
	var reports []agent.Report
	for _, report := range m.step.Reports {
		if outcome := report.Prompt; outcome != nil {
			verdict := agent.Mailed{Refs: m.remove(func(l letter) bool { return l.Carrier == outcome.ID })}
			if outcome.State != api.PromptDelivered {
				verdict.Failure = "It may not have reached the agent. " + outcome.Reason
			}
			if len(verdict.Refs) > 0 {
				reports = append(reports, agent.Report{Mailed: &verdict})
			}
			if strings.HasPrefix(outcome.ID, agent.MailCarrier) { // the hub knows no such prompt
				continue
			}
		}
		reports = append(reports, report)
	}
	m.step.Reports = reports
}

// failStaleCarriers fails, in a worker's first step, the carriers whose receipt was to come over a socket of the one before.
func (m *Mailbox) failStaleCarriers() {
	if !m.restarted {
		return
	}
	m.restarted = false
	_, byHooks := m.agent.Controls.(agent.Waker)
	for _, l := range m.Mail {
		if strings.HasPrefix(l.Carrier, InboxCarrier) || l.Carrier != "" && byHooks {
			m.step.FailPrompt(l.Carrier, "The host restarted before its receipt.")
		}
	}
}

// roleWorkReturn gives the messages for a role back when a turn fails, so that another holder of the role can take them.
type roleWorkReturn struct{ mail *Mailbox }

// TurnEnded implements [TurnWatcher].
func (r roleWorkReturn) TurnEnded(failure *api.Failure) {
	if failure != nil {
		r.mail.refuseSome("Its holder's turn has failed.", isForARole)
	}
}

func isForARole(l letter) bool { return strings.HasPrefix(l.To, "@") }
