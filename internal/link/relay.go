package link

import "github.com/reins/reins/api"

// The relay's frames take no seq, and are neither stored nor replayed. A host
// has few of them in flight, and small ones, so no other frame waits long behind them.
const (
	RelayWindow     = 4 // the credit that a connection starts with
	RelayChunkBytes = 8 << 10
)

// Watch has a host paint a run's terminal whole, and then send what changes.
type Watch struct {
	Stream      string `json:"stream"`
	Run         string `json:"run"`
	Incarnation int64  `json:"incarnation"` // 0: nobody watches any more
}

// Produce is a piece of a terminal's picture, or says why there is none. Each takes one credit.
type Produce struct {
	Stream      string       `json:"stream"`
	Incarnation int64        `json:"incarnation"`
	Chunk       string       `json:"chunk,omitempty"`
	Failure     *api.Failure `json:"failure,omitempty"`
}

// Credit lets a host produce more.
type Credit struct {
	Credit int64 `json:"credit"`
}

func (*Watch) Kind() string   { return "reins_watch" }
func (*Produce) Kind() string { return "reins_produce" }
func (*Credit) Kind() string  { return "reins_credit" }
