package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/cgi" //nolint:gosec // it runs git's own server, on loopback
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/rig"
)

// forge stands in for GitHub and GitLab, with the project ann/shop. Clients reach it as their proxy, so no name is looked up.
type forge struct {
	git http.Handler

	mu     sync.Mutex
	opened []string // each as head, base, title and body
	merged bool
}

func (f *forge) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if strings.Contains(r.URL.Path, ".git/") {
		f.git.ServeHTTP(w, r)
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	if strings.HasPrefix(r.URL.Path, "/api/v4/") {
		fmt.Fprint(w, f.gitLab(r))
	} else {
		fmt.Fprint(w, f.gitHub(r))
	}
}

func (f *forge) gitHub(r *http.Request) string {
	var call struct {
		Query     string
		Variables struct{ Input map[string]any }
	}
	_ = json.NewDecoder(r.Body).Decode(&call) // then it is none that is known
	const url = `"url":"http://github.localhost/ann/shop/pull/7"`
	switch in := call.Variables.Input; {
	case strings.Contains(call.Query, "createPullRequest"):
		f.opened = append(f.opened, fmt.Sprintln(in["headRefName"], in["baseRefName"], in["title"], in["body"]))
		return `{"data":{"createPullRequest":{"pullRequest":{"id":"P",` + url + `}}}}`
	case strings.Contains(call.Query, "pullRequests("):
		state := map[bool]string{false: "OPEN", true: "MERGED"}[f.merged]
		node := strings.Repeat(`{"number":7,"state":"`+state+`",`+url+`}`, min(1, len(f.opened)))
		return `{"data":{"repository":{"pullRequests":{"nodes":[` + node + `]}}}}`
	}
	return `{"data":{"repository":{"id":"R","name":"shop","owner":{"login":"ann"},"viewerPermission":"WRITE","defaultBranchRef":{"name":"main"}}}}`
}

func (f *forge) gitLab(r *http.Request) string {
	request := func() string {
		state := map[bool]string{false: "opened", true: "merged"}[f.merged]
		return `{"id":70,"iid":7,"state":"` + state + `","web_url":"http://gitlab.localhost/ann/shop/-/merge_requests/7"}`
	}
	switch {
	case !strings.HasSuffix(r.URL.Path, "/merge_requests"):
		return `{"id":1,"path_with_namespace":"ann/shop","default_branch":"main","merge_requests_enabled":true,"merge_requests_access_level":"enabled",` +
			`"http_url_to_repo":"http://gitlab.localhost/ann/shop.git","web_url":"http://gitlab.localhost/ann/shop"}`
	case r.Method == http.MethodPost:
		var in map[string]any
		_ = json.NewDecoder(r.Body).Decode(&in) // the test sees what it has
		f.opened = append(f.opened, fmt.Sprintln(in["source_branch"], in["target_branch"], in["title"], in["description"]))
		return request()
	}
	return "[" + strings.Repeat(request(), min(1, len(f.opened))) + "]"
}

// newForge gives the checkout the project ann/shop as its origin, and the host a program that is signed in there.
func newForge(t *testing.T, program, site string) (desk, *forge) {
	path, absent := exec.LookPath(program)
	if absent != nil && program == "glab" {
		t.Skip("glab is not installed")
	} else if absent != nil {
		testkit.Missing(t, program)
	}
	d := newDesk(t)
	f := &forge{git: &cgi.Handler{
		Path: testkit.Must(exec.LookPath("git")), Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + d.Home + "/site", "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=ann"},
	}}
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	d.WriteFile(".config/glab-cli/config.yml",
		"check_update: false\ntelemetry: false\nhosts:\n  gitlab.localhost:\n    api_protocol: http\n    token: dummy\n")
	wrapper := fmt.Sprintf("#!/bin/sh\nHTTP_PROXY=%s HTTPS_PROXY=%[1]s NO_PROXY= no_proxy= GH_HOST=github.localhost GH_TOKEN=dummy exec %s \"$@\"\n", server.URL, path)
	d.script(d.Work, fmt.Sprintf(`cp %s %s/%s; chmod +x %[2]s/%[3]s; chmod 600 ~/.config/glab-cli/*; git commit -q --allow-empty -m first
				git clone -q --bare . ../site/ann/shop.git; git remote add origin http://%s/ann/shop.git; git config http.proxy %s`,
		d.WriteFile("wrapper", wrapper), d.Bin, program, site, server.URL))
	return d, f
}

func TestLand_OpensAPullRequest(t *testing.T) {
	testkit.FullOnly(t)
	t.Parallel()
	for program, site := range map[string]string{"gh": "github.localhost", "glab": "gitlab.localhost"} {
		t.Run(program, func(t *testing.T) {
			d, f := newForge(t, program, site)
			d.Up()
			d.allowAll("[[rule]]\naction = \"deny\"\ntool = \"shell\"\ncommand = \"git push origin main\"\n")
			id := d.task("k", "touch one")
			d.same("a push that the policy denies", d.land(11, id, "--push").Failure.Code, api.CodeCommandDenied)

			opened := d.Expect(0, "land", id, "--pr")
			rig.Contains(t, opened.Stderr, "Pull request 7 for main is open.")
			rig.Contains(t, opened.Stdout, "http://"+site+"/ann/shop/")
			d.turn(id, d.calls(shellCall("touch two")))
			d.land(0, id, "--pr", "-m", "Add two")
			const origin = "git -C ../site/ann/shop.git "
			d.same("the branches", d.script(d.Work, origin+"log --format=%s reins/k; git log --format=%s main"), "Add two\nDo k\nfirst\nfirst")

			d.script(d.Work, origin+"update-ref refs/heads/main $("+origin+"commit-tree -m squashed -p main 'reins/k^{tree}')")
			f.mu.Lock()
			f.merged = true
			d.same("what was opened", f.opened, []string{"reins/k main Do k - Do k\n"})
			f.mu.Unlock()
			landing := d.land(0, id, "--pr").Landing
			d.same("once it is merged", []any{landing.PullRequest.State, landing.Released}, []any{api.PullRequestMerged, true})
		})
	}
}

func TestLand_OpensAPullRequestFromAFork(t *testing.T) {
	testkit.FullOnly(t)
	d, f := newForge(t, "gh", "github.localhost")
	d.script(d.Work, `git clone -q --bare . ../site/bob/shop.git; git remote add fork http://github.localhost/bob/shop.git; git config remote.pushDefault fork`)
	d.Up()
	d.allowAll("")
	landing := d.land(0, d.task("k", "touch one"), "--pr").Landing
	d.same("the pull request", []any{landing.Remote, landing.PullRequest.Number}, []any{"fork", 7})
	d.same("who has the branch", d.script(d.Work, "for who in ann bob; do git -C ../site/$who/shop.git branch --list reins/k | wc -l; done"), "0\n1")
	f.mu.Lock()
	defer f.mu.Unlock()
	d.same("what was opened", f.opened, []string{"bob:reins/k main Do k - Do k\n"})
}
