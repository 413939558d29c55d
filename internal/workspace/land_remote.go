package workspace

import (
	"strings"
)

// Remote is where a base has its other copy.
type Remote struct {
	Name   string `json:"name,omitempty"`   // empty if there is no such remote
	Branch string `json:"branch,omitempty"` // the base's name there
	Site   Site   `json:"site,omitzero"`

	// A pull request's branch goes here: to the same remote, or to the person's fork.
	PushName string `json:"push_name,omitempty"`
	PushSite Site   `json:"push_site,omitzero"`
	Several  bool   `json:"several,omitempty"`  // the repository has other remotes
	Relative bool   `json:"relative,omitempty"` // the remote is a folder, by a path that holds only from the checkout

	HasLFS bool `json:"has_lfs,omitempty"` // the repository has files of Git LFS, which its pre-push hook uploads
}

// Tracking returns the ref that has the base as last fetched.
func (r Remote) Tracking() string { return "refs/remotes/" + r.Name + "/" + r.Branch }

// Site is a remote's address, less any login. It is empty for a folder.
type Site struct {
	Host string `json:"host,omitempty"`
	Path string `json:"path,omitempty"` // as in owner/project
}

func siteOf(address string) Site {
	separator := ":" // as in git@host:path
	if scheme, rest, ok := strings.Cut(address, "://"); ok && scheme != "file" {
		address, separator = rest, "/"
	}
	host, path, ok := strings.Cut(address, separator)
	if !ok || host == "file" || strings.Contains(host, "/") {
		return Site{}
	}
	host, _, _ = strings.Cut(host[strings.LastIndexByte(host, '@')+1:], ":")
	return Site{host, strings.TrimSuffix(strings.Trim(path, "/"), ".git")}
}

func (g git) remoteOf(base string) Remote {
	known := func(name string) bool { return g.last("remote."+name+".url") != "" && branchFault(name) == "" }
	r := Remote{Name: "origin", Branch: base}
	if name := g.last("branch." + base + ".remote"); known(name) {
		r.Name = name
		// A branch that was made from origin/main tracks that, and git does not push it there either.
		if there := branchOfRef(g.last("branch." + base + ".merge")); branchFault(there) == "" && g.last("push.default") == "upstream" {
			r.Branch = there
		}
	}
	if !known(r.Name) {
		return Remote{}
	}
	r.PushName = r.Name
	if name := g.last("remote.pushdefault"); known(name) {
		r.PushName = name
	}
	r.Site = siteOf(g.last("remote." + r.Name + ".url"))
	r.PushSite = siteOf(g.last("remote." + r.PushName + ".url"))
	r.Relative = strings.HasPrefix(g.last("remote."+r.Name+".url"), ".")
	for _, s := range g.config {
		r.Several = r.Several || matches(s.key, "remote.", ".url") && s.key != "remote."+r.PushName+".url"
	}
	r.HasLFS = g.filters()["lfs"] != nil && exists(g.lfsObjects())
	return r
}
