package standin

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// What the prompt junk prints.
const (
	NotJSON     = "this line is not JSON"
	NotText     = "NUL \x00 and invalid \xff\xfe UTF-8"
	JunkText    = "NUL \x00, colour \x1b[31mred\x1b[0m, title \x1b]0;title\a, invalid \uFFFD\uFFFD, end"
	Unknown     = "standin_unknown"
	ReplyPrefix = "reply: "

	junkLiteral = `NUL \u0000, colour \u001b[31mred\u001b[0m, title \u001b]0;title\u0007, invalid ` + "\xff\xfe" + `, end`
)

// Tick starts each message of the prompt go, as TICK_<index>_<Unix nanoseconds>_END.
type Tick struct {
	Index int // from 0 in each turn
	At    time.Time
}

func (t Tick) String() string { return fmt.Sprintf("TICK_%d_%d_END", t.Index, t.At.UnixNano()) }

var tickPattern = regexp.MustCompile(`TICK_(\d{1,9})_(\d{1,19})_END`)

// FindTick returns the first tick in text.
func FindTick(text string) (Tick, bool) {
	m := tickPattern.FindStringSubmatch(text)
	if m == nil {
		return Tick{}, false
	}
	index, _ := strconv.Atoi(m[1]) // nine digits always fit
	nanos, err := strconv.ParseInt(m[2], 10, 64)
	return Tick{Index: index, At: time.Unix(0, nanos)}, err == nil
}

func (a *agent) perform(prompt string) error {
	name, numbers := parse(prompt)
	switch {
	case name == "go" && len(numbers) == 3:
		a.ticks(numbers[0], time.Duration(numbers[1])*time.Millisecond, numbers[2])
	case name == "lines" && len(numbers) > 0:
		for _, size := range numbers {
			a.message("", size)
		}
	case strings.HasPrefix(prompt, "[reins]"): // peers' messages, so that the log shows what reached it
		quoted, err := json.Marshal(prompt)
		if err != nil {
			return err
		}
		a.message(string(quoted[1:len(quoted)-1]), 0)
	case strings.HasPrefix(prompt, workPrefix):
		tag, steps, _ := strings.Cut(strings.TrimPrefix(prompt, workPrefix), " ")
		return a.work(tag, strings.Fields(steps))
	case strings.HasPrefix(prompt, carryOnPrefix):
		return a.note("carried on", "", "", "")
	case name == "junk" && len(numbers) == 0:
		return a.junk()
	default:
		a.message("ok", 0)
	}
	return nil
}

// parse reads a word followed by numbers, and returns no name for anything else.
func parse(prompt string) (name string, numbers []int) {
	words := strings.Fields(prompt)
	if len(words) == 0 {
		return "", nil
	}
	for _, word := range words[1:] {
		n, err := strconv.Atoi(word)
		if err != nil || n < 0 {
			return "", nil
		}
		numbers = append(numbers, n)
	}
	return words[0], numbers
}

func (a *agent) ticks(count int, gap time.Duration, pad int) {
	for i := range count {
		if gap > 0 {
			// An even beat could fall in step with a reader's timer.
			time.Sleep(gap/2 + rand.N(gap))
		}
		a.message(Tick{Index: i, At: time.Now()}.String(), pad)
	}
}

func (a *agent) junk() error {
	a.put(NotJSON + "\n" + NotText + "\n")
	a.message(junkLiteral, 0)
	a.say(Unknown, object{})
	reply, err := a.ask(object{"subtype": Unknown})
	if err != nil {
		return err
	}
	quoted, err := json.Marshal(ReplyPrefix + string(reply))
	if err != nil {
		return err
	}
	a.message(string(quoted[1:len(quoted)-1]), 0)
	return nil
}
