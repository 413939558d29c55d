package api

// Problem is a refusal by a hub, as RFC 9457 describes. Branch on Code.
type Problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Code   string `json:"code" doc:"A stable name for the kind of failure."`
	Detail string `json:"detail" doc:"What happened and what to do next."`
	Ask    *Ask   `json:"ask,omitempty" doc:"With ask_settled: how, and by whom."`

	Codes []string `json:"codes,omitempty" doc:"With invalid_steer: the rules that the envelope breaks, such as bad-kind."`
	Path  string   `json:"path,omitempty" doc:"With a code of the interaction protocol: where the fault is, such as $.answers[0].text."`
}

func (p *Problem) Error() string { return p.Detail }

// The codes of a [Problem].
const (
	CodeInvalid       = "invalid_request"
	CodeUnauthorized  = "unauthorized"
	CodeForbidden     = "forbidden"
	CodeNotFound      = "not_found"
	CodeAmbiguous     = "ambiguous_id"
	CodeTooLarge      = "too_large"
	CodeRateLimited   = "rate_limited"
	CodeKeyReused     = "idempotency_key_reused"
	CodeInvalidAnswer = "invalid_answer"
	CodeInvalidPolicy = "invalid_policy"
	CodePolicyChanged = "policy_changed"
	CodeInvalidSteer  = "invalid_steer"
	CodeAskSettled    = "ask_settled"
	CodeSessionBusy   = "session_busy"
	CodeNothingToFork = "nothing_to_fork"
	CodeNoHost        = "no_host"
	CodeHostOffline   = "host_offline"
	CodeHostRefuses   = "host_refuses"
	CodeHostInUse     = "host_in_use"
	CodeHostFull      = "host_full"
	CodeHostHeld      = "host_held"
	CodeHostRevoked   = "host_revoked"
	CodeFolderMissing = "folder_missing"
	CodeOutsideRoots  = "outside_roots"
	CodeAgentUnknown  = "agent_unknown"
	CodeAgentMissing  = "agent_missing"
	CodeAgentFailed   = "agent_failed"
	CodeUnsupported   = "unsupported"
	CodePushFailed    = "push_failed"
	CodeHubRestored   = "hub_restored"
	CodeDiskFull      = "disk_full"
	CodeUnavailable   = "unavailable"
	CodeInternal      = "internal"
)
