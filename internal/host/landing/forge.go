package landing

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/host/run"
)

// The programs that open pull requests. Each knows the person's login, and which project their remotes mean.
const (
	gh   = "gh"
	glab = "glab"
)

const lookUpTime = time.Minute

// pullRequest is one as either program prints it.
type pullRequest struct {
	State string `json:"state"`

	Number  int    `json:"number"`
	URL     string `json:"url"`
	IsDraft bool   `json:"isDraft"`
	Owner   struct {
		Login string `json:"login"`
	} `json:"headRepositoryOwner"`

	IID    int    `json:"iid"`
	WebURL string `json:"web_url"`
	Draft  bool   `json:"draft"`
}

func (p pullRequest) state() string {
	switch state := strings.ToLower(p.State); {
	case state == api.PullRequestMerged, state == api.PullRequestClosed:
		return state
	case p.IsDraft || p.Draft:
		return api.PullRequestDraft
	}
	return api.PullRequestOpen
}

func (p pullRequest) isOpen() bool {
	return p.state() == api.PullRequestOpen || p.state() == api.PullRequestDraft
}

func noPullRequest(format string, args ...any) *api.Failure {
	return &api.Failure{Code: api.CodeNoPullRequest, Message: fmt.Sprintf(format, args...)}
}

// chooseForge takes the first program that can list the project's pull requests, so a missing login is found before the push.
func (l *lander) chooseForge(ctx context.Context) *api.Failure {
	programs := []string{gh, glab}
	if host := l.Route.Remote.Site.Host; strings.Contains(host, "gitlab") {
		programs = programs[1:]
	} else if strings.Contains(host, "github") {
		programs = programs[:1]
	}
	var refusal *api.Failure
	for _, l.Forge = range programs {
		if _, absent := exec.LookPath(l.Forge); absent != nil {
			continue
		}
		if failure := l.permit(ctx, run.Permission{Command: text.ShellLine(l.create("", "")[:3]...), Outside: true}); failure != nil {
			return failure
		}
		_, failure := l.pullRequests(ctx)
		if failure == nil {
			return nil
		}
		refusal = cmp.Or(refusal, failure)
	}
	return cmp.Or(refusal, noPullRequest("A pull request needs %s on the host's PATH. Install it there, and sign in.", strings.Join(programs, " or ")))
}

// owner returns who has the pushed branch, if its remote's address says.
func (l *lander) owner() string {
	if site := l.Route.Remote.PushSite; strings.Count(site.Path, "/") == 1 {
		return path.Dir(site.Path)
	}
	return ""
}

// pullRequests returns those from the branch to the base, the newest first.
func (l *lander) pullRequests(ctx context.Context) (all []pullRequest, _ *api.Failure) {
	ctx, cancel := context.WithTimeout(ctx, lookUpTime)
	defer cancel()
	branch, base := l.Route.Branch, l.Route.Remote.Branch
	args := []string{"pr", "list", "--head", branch, "--base", base, "--state", "all", "--json", "number,url,state,isDraft,headRepositoryOwner"}
	if l.Forge == glab {
		args = []string{"mr", "list", "--source-branch", branch, "--target-branch", base, "--all", "--output", "json"}
	}
	cmd := exec.CommandContext(ctx, l.Forge, args...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stderr, cmd.WaitDelay = l.git.Repository, append(os.Environ(), unattended...), &stderr, time.Second
	out, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(out, &all)
	} else if stderr.Len() > 0 {
		err = errors.New(stderr.String())
	}
	if err != nil {
		return nil, noPullRequest("%s cannot list the project's pull requests: %s", l.Forge, text.Line(err.Error(), 400))
	}
	// Someone else's fork may have a branch of the same name.
	return slices.DeleteFunc(all, func(p pullRequest) bool {
		return l.Route.Remote.Several && p.Owner.Login != "" && l.owner() != "" && !strings.EqualFold(p.Owner.Login, l.owner())
	}), nil
}

func (l *lander) create(title, body string) []string {
	branch, r := l.Route.Branch, l.Route.Remote
	if l.Forge == glab {
		words := []string{glab, "mr", "create", "--yes", "--source-branch", branch, "--target-branch", r.Branch, "--title=" + title, "--description=" + body}
		if r.PushSite != r.Site {
			words = append(words, "--head", r.PushSite.Path)
		}
		return words
	}
	if r.Several && l.owner() != "" { // gh may take another remote for the project, of which this one is then a fork
		branch = l.owner() + ":" + branch
	}
	return []string{gh, "pr", "create", "--head", branch, "--base", r.Branch, "--title=" + title, "--body=" + body}
}

// openPullRequest comes after the push, which has updated one that is open already.
func (l *lander) openPullRequest(ctx context.Context) *api.Failure {
	found, failure := l.pullRequests(ctx)
	if failure == nil && !l.Merge.Empty && !slices.ContainsFunc(found, pullRequest.isOpen) {
		if failure = l.createPullRequest(ctx); failure == nil {
			found, failure = l.pullRequests(ctx)
		}
	}
	if failure != nil {
		if l.Result.Remote != "" {
			return &api.Failure{Code: failure.Code, Message: "The branch is pushed. " + failure.Message}
		}
		return failure
	}
	if len(found) == 0 && l.Merge.Empty {
		return noPullRequest("%s has all of the branch's work already, so there is nothing to open a pull request for.", l.Route.Base)
	} else if !l.Merge.Empty && !slices.ContainsFunc(found, pullRequest.isOpen) {
		return noPullRequest("%s has opened a pull request, but does not list it yet. The log has its address.", l.Forge)
	}
	p := found[max(0, slices.IndexFunc(found, pullRequest.isOpen))]
	l.Result.PullRequest, l.Result.URL = &api.PullRequest{Number: cmp.Or(p.Number, p.IID), State: p.state()}, cmp.Or(p.WebURL, p.URL)
	return nil
}

func (l *lander) createPullRequest(ctx context.Context) *api.Failure {
	title, body, _ := strings.Cut(cmp.Or(l.request.Message, l.title()), "\n")
	if body = strings.TrimSpace(body); body == "" {
		subjects, _ := l.git.Subjects(ctx, *l.Merge) // the title will do
		body = "- " + strings.Join(subjects, "\n- ")
	}
	words := l.create(title, body)
	outcome, failure := l.outside(ctx, run.JobCommand{Name: "pull-request", Line: text.ShellLine(words...), Shown: text.ShellLine(words[:3]...)})
	if failure == nil && !outcome.Succeeded() {
		return noPullRequest("No pull request was opened, because %s %s.%s", l.Forge, outcome.How, lastWords(outcome.Tail))
	}
	return failure
}
