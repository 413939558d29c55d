package editor

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"path"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
)

// block is one part of an editor's prompt.
type block struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	Data     string `json:"data"`
	URI      string `json:"uri"`
	Resource struct {
		URI  string `json:"uri"`
		Text string `json:"text"`
		Blob string `json:"blob"`
	} `json:"resource"`
}

// compose makes a prompt. The content of a file becomes an attachment, where an @path or a /command does nothing.
func (t *thread) compose(blocks []block) (api.NewPrompt, error) {
	var (
		req   api.NewPrompt
		words strings.Builder
	)
	for _, b := range blocks {
		var (
			part    string
			content []byte
			err     error
		)
		switch b.Type {
		case "text":
			part = b.Text
		case "resource_link":
			part = t.mention(b.URI)
		case "image":
			content, err = base64.StdEncoding.DecodeString(b.Data)
		case "resource":
			part, content = t.mention(b.Resource.URI), []byte(b.Resource.Text)
			if b.Resource.Blob != "" {
				content, err = base64.StdEncoding.DecodeString(b.Resource.Blob)
			}
		default:
			return req, rpcErrorf(codeBadParams, "A prompt takes text, images and resources, not %q.", text.Line(b.Type, 40))
		}
		if err != nil {
			return req, rpcErrorf(codeBadParams, "The %s is not in base64: %v.", b.Type, err)
		}
		if before := words.String(); before != "" && part != "" && before[len(before)-1] > ' ' && part[0] > ' ' {
			words.WriteByte(' ')
		}
		words.WriteString(part)
		if len(content) == 0 {
			continue
		}
		if len(req.Attachments) == api.MaxAttachments {
			return req, rpcErrorf(codeBadParams, "A prompt takes %d files and images at most.", api.MaxAttachments)
		}
		blob, err := retryWhileAway(t.ctx, t.s, func(api.WriteOption) (api.Blob, error) { return t.s.hub.Upload(t.ctx, content) })
		if err != nil {
			return req, err
		}
		name := cmp.Or(text.Line(path.Base(cmp.Or(strings.Trim(part, "`"), b.Type)), 255), b.Type)
		req.Attachments = append(req.Attachments, api.Attachment{Name: name, Blob: blob.ID})
	}
	req.Text = words.String()
	return req, nil
}

// mention names a resource. It is quoted because a prompt that starts with a slash is a command.
// A file of the project gets its path in the session's folder, if that is another copy.
func (t *thread) mention(uri string) string {
	if u, err := url.Parse(uri); err == nil && u.Scheme == "file" {
		uri = u.Path
		if rest, inside := strings.CutPrefix(uri, t.folder+"/"); inside && t.s.New.Cwd != "" {
			uri = path.Join(t.session.Cwd, rest)
		}
		if u.Fragment != "" {
			uri += "#" + u.Fragment
		}
	}
	return "`" + uri + "`"
}
