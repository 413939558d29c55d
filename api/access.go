package api

import "time"

// TokenKind says what holds a token.
type TokenKind string

// The kinds of token.
const (
	TokenDevice TokenKind = "device" // a browser's cookie and page key
	TokenScript TokenKind = "script"
	TokenLocal  TokenKind = "local" // the CLI on the hub's own machine
	TokenLogin  TokenKind = "login" // the CLI after `reins login`
)

// HeaderPageKey carries a [Token.PageKey].
const HeaderPageKey = "Reins-Page-Key"

// Token lets a device or a script act as a user.
type Token struct {
	ID         string      `json:"id"`
	Name       string      `json:"name"`
	Kind       TokenKind   `json:"kind" doc:"device, script, local or login."`
	User       string      `json:"user"`
	Role       Role        `json:"role" doc:"What it may do now, which is never more than its user may."`
	Scope      *TokenScope `json:"scope,omitempty" doc:"With the role ci: where it may start sessions."`
	Secret     string      `json:"secret,omitempty" doc:"Shown once, on creation."`
	PageKey    string      `json:"page_key,omitempty" doc:"Shown once, by /signin. The cookie works only with this in the header Reins-Page-Key."`
	CreatedAt  time.Time   `json:"created_at"`
	LastUsedAt *time.Time  `json:"last_used_at,omitempty" doc:"To within five minutes. Absent: never."`
	ExpiresAt  *time.Time  `json:"expires_at,omitempty" doc:"Absent: never."`
}

// TokenScope is where a token with [RoleCI] may start sessions.
type TokenScope struct {
	Under []string `json:"under" minItems:"1" maxItems:"100" doc:"Absolute paths, on any host. A session's folder, and its repository, must be in one of them."`
}

// Expired reports whether the token's time is over.
func (t Token) Expired(now time.Time) bool { return t.ExpiresAt != nil && !now.Before(*t.ExpiresAt) }

// NewToken asks for a token.
type NewToken struct {
	Name        string      `json:"name" minLength:"1" maxLength:"100"`
	Role        Role        `json:"role,omitempty" enum:"viewer,operator,admin,ci" doc:"Default, and at most: the caller's."`
	Scope       *TokenScope `json:"scope,omitempty" doc:"The role ci needs one, and no other takes one."`
	ExpiresInMS int64       `json:"expires_in_ms,omitempty" minimum:"1" maximum:"315360000000" doc:"Up to ten years. It never outlasts the caller's token."`
}

// NewInvite asks for an invite. Its zero value is for another device of the caller's.
type NewInvite struct {
	User string `json:"user,omitempty" maxLength:"200" doc:"Only an admin may name another. A new name adds a user."`
	Role Role   `json:"role,omitempty" enum:"viewer,operator,admin" doc:"Of a new user, operator by default. For one who exists, the most that this device may do."`
}

// Invite lets one browser or one command line sign in, once.
type Invite struct {
	Added     bool      `json:"added,omitempty" doc:"The user is new."`
	User      string    `json:"user"`
	Role      Role      `json:"role"`
	Code      string    `json:"code"`
	URL       string    `json:"url" doc:"The link to open, which holds the code."`
	ExpiresAt time.Time `json:"expires_at"`
}

// SignIn spends an invite.
type SignIn struct {
	Code string `json:"code" maxLength:"200"`
	Name string `json:"name" minLength:"1" maxLength:"100" doc:"What to call the device."`
}
