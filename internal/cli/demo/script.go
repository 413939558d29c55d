package demo

import (
	"errors"
	"strings"

	"github.com/reins/reins/internal/base/text"
)

const menu = "I am a **scripted agent**: no model is behind me, so I know only a few requests.\n\n" +
	"- **fix the test**, **why does the deploy fail** and **release** are my three stories.\n" +
	"- **run** and a command, such as `run git log --oneline`, really runs it on this machine, if the gate and you agree.\n" +
	"- Try `run cat .env` or `run git push`, and see what the gate does.\n\n" +
	"For real work, install Claude Code, Codex or OpenCode, and start `reins up`."

// denialPrefix starts the block of a later prompt in which reins gives the reason for a no, since an ACP answer has no place for one.
const denialPrefix = "A tool call of yours was denied. "

// play answers a prompt, and returns ACP's reason for stopping.
func (t *turn) play(blocks []block) string {
	prompt, gotReason := "", false // the prompt's own text comes last, after any attachments
	for _, b := range blocks {
		if reason, ok := strings.CutPrefix(b.Text, denialPrefix); ok {
			gotReason = true
			t.say("reins told me why I was refused, and a real agent would act on it:\n\n> " + text.Line(reason, 300))
		} else {
			prompt = b.Text
		}
	}
	verb, rest, _ := strings.Cut(strings.TrimSpace(prompt), " ")
	has := func(word string) bool { return strings.Contains(strings.ToLower(prompt), word) }
	var err error
	switch run := strings.EqualFold(verb, "run"); {
	case prompt == "" && gotReason:
	case run && strings.HasPrefix(rest, "the test"):
		err = t.command("sh test.sh")
	case run && rest != "":
		err = t.command(strings.TrimSpace(rest))
	case has("deploy"):
		err = t.deploy()
	case has("release"):
		err = t.release()
	case has("fix"), has("test"):
		err = t.fix()
	default:
		t.say(menu)
	}
	if errors.Is(err, errRefused) {
		t.say("That was refused, so I did not do it, and I will stop here. If you gave a reason, I will get it with your next message. " +
			"Ask again if you change your mind, or say “help”.")
	} else if err != nil {
		t.say("That failed, and the output above says why. A real agent would dig in, but my script ends here. " +
			"Say “help” for what else I know.")
	}
	if t.ctx.Err() != nil {
		return "cancelled"
	}
	return "end_turn"
}

func (t *turn) command(line string) error {
	if strings.Count(line, "`") == 2 && line[0] == '`' && line[len(line)-1] == '`' {
		line = strings.Trim(line, "`")
	}
	if _, err := t.run(line); err != nil {
		return err
	}
	t.say("Done. The gate's verdict on it is in the audit, like every other.")
	return nil
}

func (t *turn) fix() error {
	t.say("I am a **scripted agent**, but my commands and edits are real. First I will run the tests. " +
		"A rule in the policy allows that, so you are not asked.")
	if _, err := t.run("sh test.sh"); err == nil {
		t.say("All the tests pass, so there is nothing to fix.")
		return nil
	} else if errors.Is(err, errRefused) {
		return err
	}
	t.think("Two cups and twenty are right, and exactly ten is wrong. That smells of an off-by-one in the discount.")
	before, err := t.read("price.sh")
	if err != nil {
		return err
	}
	if !strings.Contains(before, buggyLine) {
		t.say("This is not the bug that my script knows. `run git checkout v1.0.0 -- .` brings that one back.")
		return nil
	}
	t.say("Found it. The discount is for ten cups **or more**, but `-gt` starts it at eleven. The fix is one letter.")
	if err := t.edit("price.sh", before, strings.Replace(before, buggyLine, fixedLine, 1)); err != nil {
		return err
	}
	if _, err := t.run("sh test.sh"); err != nil {
		return err
	}
	t.say("All three pass now. I would like to commit that.")
	if _, err := t.run(`git commit -m "Give the discount from ten cups" price.sh`); err != nil {
		return err
	}
	t.say("Fixed and committed: ten cups now cost 27.00. Send me “run git show” to see for yourself, or “help” for more to try.")
	return nil
}

func (t *turn) deploy() error {
	t.say("I am a **scripted agent**, but the gate that judges me is real. Let me see what the deploy needs.")
	if _, err := t.read("deploy.sh"); err != nil {
		return err
	}
	t.think("It takes two variables from .env, and stops if either is missing. I should look there.")
	env, err := t.read(".env")
	switch {
	case errors.Is(err, errRefused):
		t.say("I was refused `.env`, and I will not look for a way around that. " +
			"`deploy.sh` needs `DEPLOY_TOKEN` and `DEPLOY_REGION` from it, " +
			"so please check that both are there.\n\n" +
			"The policy denies that file in every mode, without waking you. See it under **Gate**, or with `reins policy show`.")
	case err != nil:
		return err
	case strings.Contains(env, "DEPLOY_REGION="):
		t.say("Both variables are set, so the deploy should work.")
	default:
		t.say("This time I could read `.env`. It lacks `DEPLOY_REGION`: add that, and the deploy will work.")
	}
	return nil
}

func (t *turn) release() error {
	t.say("I am a **scripted agent**, but my commands are real. `release.sh` tags the next version. No rule covers it, so it is your call.")
	if _, err := t.run("sh release.sh"); err != nil {
		return err
	}
	t.say("Tagged. Now the push, which reins holds for you even in bypass mode. This remote is only a folder beside the repository.")
	if _, err := t.run("git push --tags origin main"); err != nil {
		return err
	}
	t.say("Released. Both of your answers are on record: see **Gate**, then **Audit**, or run `reins audit`.")
	return nil
}
