package host

import (
	"slices"
	"strconv"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/codex"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/mesh"
	"github.com/reins/reins/internal/terminal/hooked"
)

// letter is a peer's message that the run has a lease on.
type letter struct {
	mesh.Letter
	Seq     int64  `json:"seq"`               // of its command, which orders it among prompts
	Carrier string `json:"carrier,omitempty"` // the prompt or the reply that has it; only that one's verdict settles it
}

func (r *run) takeMail(seq int64, mail *link.Mail) {
	r.cp.Mail = slices.DeleteFunc(r.cp.Mail, func(l letter) bool { return l.Carrier == "" && slices.Contains(mail.Withdrawn, l.Ref) })
	for _, l := range mail.Letters {
		r.cp.Mail = append(r.cp.Mail, letter{Letter: l, Seq: seq})
	}
}

// loose returns the letters that have no carrier, and came before a command.
func (r *run) loose(before int64) (letters []*letter) {
	for i := range r.cp.Mail {
		if l := &r.cp.Mail[i]; l.Carrier == "" && l.Seq < before {
			letters = append(letters, l)
		}
	}
	return letters
}

// turn is the first command that letters must not overtake.
func (r *run) turn() int64 {
	first := r.cp.Received + 1
	for _, q := range r.cp.Queue {
		first = min(first, q.Seq)
	}
	return first
}

// pin ties as many letters as fit to a carrier, and returns their block.
func (r *run) pin(carrier string, before int64) string {
	loose := r.loose(before)
	letters := make([]mesh.Letter, len(loose))
	for i, l := range loose {
		letters[i] = l.Letter
	}
	block, taken := mesh.Block(letters)
	for _, l := range loose[:taken] {
		l.Carrier = carrier
	}
	return block
}

// mailFor is [agent.Hooks.Mail].
func (r *run) mailFor(carrier string) string { return r.pin(carrier, r.turn()) }

func (r *run) mailWakes() bool {
	return slices.ContainsFunc(r.loose(r.turn()), func(l *letter) bool { return l.Wakes })
}

// withMail gives a prompt the letters that came before it. In a terminal its hook does that.
func (r *run) withMail(p agent.Prompt, seq int64) agent.Prompt {
	if r.cp.Protocol != hooked.Protocol && !strings.HasPrefix(strings.TrimSpace(p.Text), "/") { // a command's files go nowhere
		if block := r.pin(p.ID, seq); block != "" {
			p.Files = slices.Insert(p.Files, 0, agent.File{Name: "peer-messages.txt", MediaType: "text/plain", Data: []byte(r.inert(block))})
		}
	}
	return p
}

// inert readies a block to be part of a prompt.
func (r *run) inert(block string) string {
	if r.cp.Protocol == codex.Name {
		return mesh.NoSkills(block)
	}
	return block
}

// wake starts a turn for letters that ask for one, once nothing else runs.
func (r *run) wake() {
	if r.driver.Busy() || !r.mailWakes() || r.paused() || !r.soleWriter() {
		return
	}
	if terminal, ok := r.driver.(*hooked.Driver); !ok {
		r.cp.Carriers++
		id := agent.MailCarrier + r.id + "-" + strconv.Itoa(r.cp.Carriers)
		r.driver.Prompt(agent.Prompt{ID: id, Text: r.inert(r.mailFor(id)), Literal: true}, &r.step.Output)
	} else if !terminal.Wake(&r.step.Output) {
		r.refuseMail("The terminal could not be woken.")
	}
}

// refuseMail gives up the letters that would wake the agent.
func (r *run) refuseMail(why string) {
	r.refuseLetters(why, func(letter) bool { return true })
}

// refuseRoleWork gives up those of them that another holder of the role can take.
func (r *run) refuseRoleWork(why string) {
	r.refuseLetters(why, func(l letter) bool { return strings.HasPrefix(l.To, "@") })
}

func (r *run) refuseLetters(why string, which func(letter) bool) {
	verdict := agent.Mailed{Failure: why, Final: true}
	r.cp.Mail = slices.DeleteFunc(r.cp.Mail, func(l letter) bool {
		refused := l.Wakes && l.Carrier == "" && which(l)
		if refused {
			verdict.Refs = append(verdict.Refs, l.Ref)
		}
		return refused
	})
	if len(verdict.Refs) > 0 {
		r.step.Report(agent.Report{Mailed: &verdict})
	}
}

// settleMail turns what became of each carrier into the verdict on its letters.
func (r *run) settleMail() {
	if r.cp.Member == nil && r.cp.Terminal == nil {
		return
	}
	var reports []agent.Report
	for _, report := range r.step.Reports {
		if outcome := report.Prompt; outcome != nil {
			var verdict agent.Mailed
			r.cp.Mail = slices.DeleteFunc(r.cp.Mail, func(l letter) bool {
				if l.Carrier == outcome.ID {
					verdict.Refs = append(verdict.Refs, l.Ref)
				}
				return l.Carrier == outcome.ID
			})
			if outcome.State != api.PromptDelivered {
				verdict.Failure = "It may not have reached the agent. " + outcome.Reason
			}
			if len(verdict.Refs) > 0 {
				reports = append(reports, agent.Report{Mailed: &verdict})
			}
			if strings.HasPrefix(outcome.ID, agent.MailCarrier) {
				continue
			}
		}
		reports = append(reports, report)
	}
	r.step.Reports = reports
}

// dropCarriers fails those whose verdict was to come over a socket of the host before.
func (r *run) dropCarriers() {
	if !r.restarted {
		return
	}
	r.restarted = false
	for _, l := range r.cp.Mail {
		if strings.HasPrefix(l.Carrier, inboxCarrier) || l.Carrier != "" && r.cp.Protocol == hooked.Protocol {
			r.step.FailPrompt(l.Carrier, "The host restarted before its receipt.")
		}
	}
}
