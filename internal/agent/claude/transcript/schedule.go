package transcript

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"time"
)

// Scheduled reports whether a conversation has a cron job that it has not deleted, or a wake-up
// after now. A job that has run its course still counts, as the transcript does not say so.
// It fails with [fs.ErrNotExist] if the conversation has no transcript.
func (h Home) Scheduled(id string, now time.Time) (bool, error) {
	projects, err := os.ReadDir(h.root())
	if err != nil {
		return false, err
	}
	for _, project := range projects {
		if f, _, err := h.Open(project.Name(), id); err == nil {
			defer f.Close()
			return scheduled(f, now)
		}
	}
	return false, fs.ErrNotExist
}

func scheduled(f *os.File, now time.Time) (bool, error) {
	var (
		calls = map[string]string{} // the tool, by the call's id
		jobs  = map[string]bool{}
	)
	for line, err := range Lines(f) {
		if err != nil && !errors.Is(err, ErrLongLine) {
			return false, err
		}
		if len(calls) == 0 && !bytes.Contains(line, []byte(`"name":"Cron`)) && !bytes.Contains(line, []byte(`"name":"ScheduleWakeup"`)) {
			continue
		}
		var entry struct {
			Message struct {
				Content []struct {
					ID, Name string
					Call     string `json:"tool_use_id"`
				}
			}
			ToolUseResult struct {
				ID           string
				ScheduledFor int64
			}
		}
		_ = json.Unmarshal(line, &entry) // a member of another shape stays empty, as for a call that failed
		for _, block := range entry.Message.Content {
			switch result := entry.ToolUseResult; {
			case block.Name != "":
				calls[block.ID] = block.Name
			case calls[block.Call] == "CronCreate" && result.ID != "":
				jobs[result.ID] = true
			case calls[block.Call] == "CronDelete":
				delete(jobs, result.ID)
			case calls[block.Call] == "ScheduleWakeup" && time.UnixMilli(result.ScheduledFor).Add(wakeUpSlack).After(now):
				return true, nil
			}
			delete(calls, block.Call)
		}
	}
	return len(jobs) > 0, nil
}

// wakeUpSlack allows for a wake-up that fires late.
const wakeUpSlack = time.Hour
