package interaction

// ParseProjection reads a projection of either version. It takes no account of
// the time, and gives ExpiresAt in UTC with milliseconds.
func ParseProjection(data []byte) (Projection, error) { return checkProjection(parse(data)) }

// Normalize checks p, and returns it in version 2 without the alias. Only
// version 1 needs a context, and is refused without one.
func (p Projection) Normalize(context *Context) (Projection, error) {
	p, err := checkProjection(valueOf(p))
	switch {
	case err != nil || p.Version == 2:
		p.TurnID = ""
		return p, err
	case context == nil:
		return Projection{}, &Error{Code: InvalidValue, Path: "$.version"}
	case p.TurnID != context.Subject.TurnID:
		return Projection{}, &Error{Code: InteractionMismatch, Path: "$.turn_id"}
	}
	p.Version, p.TurnID, p.Context = 2, "", *context
	return checkProjection(valueOf(p))
}

// Public checks a projection of version 2, and returns it as callers are shown
// it: that of a watch stays version 2, and that of a managed turn becomes version 1.
func (p Projection) Public() (Projection, error) {
	p, err := p.Normalize(nil)
	if err == nil && p.Subject.Kind == ManagedTurn {
		p.Version, p.TurnID, p.Context = 1, p.Subject.TurnID, Context{}
	}
	return p, err
}

func checkProjection(value any) (Projection, error) {
	const keys = "schema version interaction_id turn_id agent kind delivery_modes state step questions expires_at capabilities"
	n, p := root(value), Projection{Schema: Schema, Version: 1}
	_, isObject := value.(object)
	n.need(isObject, InvalidType)
	n.size("$projection")
	if n.at("version").value == 2.0 {
		p.Version = 2
		n.object(keys, "subject surface_id prompt_fingerprint response_authority")
	} else {
		n.object(keys)
	}
	oneOf(n.at("schema"), Schema)
	n.at("version").need(n.at("version").value == float64(p.Version), InvalidValue)

	if p.Version == 1 {
		p.readQuestion(n)
		p.ExpiresAt = n.at("expires_at").time()
		p.InteractionID, p.TurnID = n.at("interaction_id").id(), n.at("turn_id").id()
		p.readKind(n)
		p.State = oneOf(n.at("state"), Pending, ManualRequired, ResponseUncertain)
		p.Step = n.at("step").step()
		return result(n, p)
	}
	p.Subject = n.at("subject").subject()
	p.TurnID = n.at("turn_id").alias(p.Subject)
	p.readQuestion(n)
	p.State = oneOf(n.at("state"), Pending, ManualRequired, ResponseUncertain)
	p.ResponseAuthority = oneOf(n.at("response_authority"), Executable, NotifyOnly)
	n.at("capabilities").at("respond").need(!p.Capabilities.Respond || p.State == Pending && p.ResponseAuthority == Executable, InvalidValue)
	p.InteractionID = n.at("interaction_id").id()
	p.readKind(n)
	p.Step = n.at("step").step()
	p.ExpiresAt = n.at("expires_at").time()
	p.SurfaceID, p.PromptFingerprint = n.at("surface_id").id(), n.at("prompt_fingerprint").sha()
	return result(n, p)
}

// readQuestion reads the question, and the capabilities that must go with it.
func (p *Projection) readQuestion(n node) {
	p.Questions = list(n.at("questions"), 1, 1, node.question)
	n = n.at("capabilities")
	n.object("respond batch_response free_text multi_select")
	c := Capabilities{n.at("respond").flag(), n.at("batch_response").flag(), n.at("free_text").flag(), n.at("multi_select").flag()}
	n.at("batch_response").need(!c.BatchResponse, InvalidValue)
	for _, q := range p.Questions {
		n.at("free_text").need(c.FreeText || q.ResponseKind != FreeText, InvalidValue)
		n.at("multi_select").need(c.MultiSelect || q.ResponseKind != MultiSelect, InvalidValue)
	}
	p.Capabilities = c
}

func (p *Projection) readKind(n node) {
	p.Agent = oneOf(n.at("agent"), "claude", "codex")
	p.Kind = oneOf(n.at("kind"), Questionnaire, AsyncQuestion)
	n = n.at("delivery_modes")
	if p.Kind != AsyncQuestion {
		n.need(!n.present, UnknownField)
		return
	}
	p.DeliveryModes = list(n, 1, 2, func(n node) (DeliveryMode, string) {
		mode := oneOf(n, SteerCurrentTurn, QueueNextTurn)
		return mode, string(mode)
	})
}

func (n node) responseKind() ResponseKind {
	return oneOf(n.at("response_kind"), SingleSelect, MultiSelect, FreeText, Confirm)
}

func (n node) question() (Question, string) {
	const keys = "question_id header prompt required response_kind"
	n.object(keys, "options placeholder")
	q := Question{ResponseKind: n.responseKind()}
	n.object(keys, map[ResponseKind]string{SingleSelect: "options", MultiSelect: "options", FreeText: "placeholder"}[q.ResponseKind])
	q.QuestionID, q.Header = n.at("question_id").id(), n.at("header").optionalText(MaxHeader)
	q.Prompt, q.Required = n.at("prompt").text(MaxPrompt), n.at("required").flag()
	if q.ResponseKind == SingleSelect || q.ResponseKind == MultiSelect {
		q.Options = list(n.at("options"), MinOptions, MaxOptions, node.option)
	}
	q.Placeholder = n.at("placeholder").optionalText(MaxPlaceholder)
	return q, q.QuestionID
}

func (n node) option() (Option, string) {
	n.object("option_id label description")
	o := Option{Description: n.at("description").optionalText(MaxDescription)}
	o.OptionID, o.Label = n.at("option_id").id(), n.at("label").text(MaxLabel)
	return o, o.OptionID
}

func (n node) step() Step {
	n.object("index total")
	total := n.at("total").count(MaxSteps)
	return Step{Index: n.at("index").count(total), Total: total}
}

func (n node) subject() Subject {
	const managed, watch = "kind turn_id message_id", "kind watch_id anchor_fingerprint"
	n.object(managed, watch)
	if oneOf(n.at("kind"), ManagedTurn, TerminalWatch) == ManagedTurn {
		n.object(managed)
		return Subject{Kind: ManagedTurn, TurnID: n.at("turn_id").id(), MessageID: n.at("message_id").id()}
	}
	n.object(watch)
	return Subject{Kind: TerminalWatch, WatchID: n.at("watch_id").id(), AnchorFingerprint: n.at("anchor_fingerprint").sha()}
}

func (n node) alias(s Subject) string {
	if !n.present {
		return ""
	}
	n.need(s.Kind == ManagedTurn, UnknownField)
	n.need(n.id() == s.TurnID, InteractionMismatch)
	return s.TurnID
}
