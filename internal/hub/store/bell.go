package store

import (
	"maps"
	"slices"
	"sync"
)

// Topic is something to be woken for.
type Topic string

// The topics that are not about one row.
const (
	TopicFeed      Topic = "feed"      // a session, an ask or a host has changed
	TopicHosts     Topic = "hosts"     // a host has changed
	TopicOccasions Topic = "occasions" // there is something to tell people
	TopicPolicy    Topic = "policy"    // the file or a grant has changed
	TopicSpending  Topic = "spending"  // an agent has used something
	TopicRetries   Topic = "retries"   // a session is to be carried on
	TopicQueue     Topic = "queue"     // a session has joined or left it, or has come to rest
	TopicSchedules Topic = "schedules" // one has changed
	TopicRemoved   Topic = "removed"   // a session has been removed
	TopicScrubbed  Topic = "scrubbed"  // and cleared from the files
)

// TopicSession rings when a session or its log changes.
func TopicSession(id string) Topic { return Topic("session/" + id) }

// TopicCommands rings when there is a new command for a host.
func TopicCommands(host string) Topic { return Topic("commands/" + host) }

// TopicHost rings when a host changes.
func TopicHost(id string) Topic { return Topic("host/" + id) }

// TopicToken rings when a token is revoked.
func TopicToken(id string) Topic { return Topic("token/" + id) }

// TopicUser rings when a user is removed or gets another role.
func TopicUser(name string) Topic { return Topic("user/" + name) }

// Bell wakes watchers. It says only that something may have changed, never what.
type Bell struct {
	mu       sync.Mutex
	watchers map[Topic]map[chan struct{}]bool
}

// Watch returns a channel that fills when any of the topics rings, and a
// function that ends that. Watch first and read afterwards, or a change is missed.
func (b *Bell) Watch(topics ...Topic) (<-chan struct{}, func()) {
	c := make(chan struct{}, 1)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.watchers == nil {
		b.watchers = map[Topic]map[chan struct{}]bool{}
	}
	for _, topic := range topics {
		if b.watchers[topic] == nil {
			b.watchers[topic] = map[chan struct{}]bool{}
		}
		b.watchers[topic][c] = true
	}
	return c, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		for _, topic := range topics {
			delete(b.watchers[topic], c)
			if len(b.watchers[topic]) == 0 {
				delete(b.watchers, topic)
			}
		}
	}
}

// Ring never blocks.
func (b *Bell) Ring(topics ...Topic) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, topic := range topics {
		for c := range b.watchers[topic] {
			select {
			case c <- struct{}{}:
			default:
			}
		}
	}
}

// ringAll is for when a ring from another replica may have been missed.
func (b *Bell) ringAll() {
	b.mu.Lock()
	topics := slices.Collect(maps.Keys(b.watchers))
	b.mu.Unlock()
	b.Ring(topics...)
}
