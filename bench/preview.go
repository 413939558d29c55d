package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
)

// With these variables, which are addresses, this program is a web server, or a plain reverse proxy before one.
const (
	serveAt = "BENCH_SERVE_AT"
	proxyTo = "BENCH_PROXY_TO"
)

const (
	requestsPerRound = 400
	previewTarget    = 2.0
)

// playServer answers with as many bytes as the path says.
func playServer() {
	body := make([]byte, 1<<20)
	var handler http.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		size, _ := strconv.Atoi(r.URL.Path[1:]) // the top has none
		w.Header().Set("Content-Length", strconv.Itoa(size))
		_, _ = w.Write(body[:size])
	})
	if to := os.Getenv(proxyTo); to != "" {
		handler = httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: to})
	}
	log.Fatal(http.ListenAndServe(os.Getenv(serveAt), handler))
}

// previewCost fetches from one server in three ways, in turn. The server, the proxy, reins and the client are a process each.
func previewCost(ctx context.Context, l *lab) (err error) {
	withClaude := *l
	if withClaude.agent, err = filepath.EvalSymlinks(testkit.ClaudePath(l.root)); err != nil {
		return errors.New("the pinned Claude Code is not installed: run make bench")
	}
	return withClaude.inScratch(ctx, func(ctx context.Context, s *scratch) error {
		r := sandboxRig{s, model.New()}
		defer r.model.Close()
		s.env = append(s.env, "ANTHROPIC_BASE_URL="+r.model.URL, "REINS_PREVIEW_LISTEN=127.0.0.1:0")
		origins, client, err := startPreview(ctx, r)
		if err != nil {
			return err
		}
		defer client.CloseIdleConnections()
		for _, size := range []int{2 << 10, 64 << 10, 1 << 20} {
			times := make([]samples, len(origins))
			for range l.rounds * requestsPerRound {
				for i, origin := range origins {
					began := time.Now()
					if err := fetchBytes(ctx, client, origin+"/"+strconv.Itoa(size), size); err != nil {
						return err
					}
					times[i].add(millis(time.Since(began)))
				}
			}
			direct, plain, preview := times[0].median(), times[1].median(), times[2].median()
			ratio := (preview - direct) / plain
			fmt.Printf("%4d KiB: direct %.3f ms, plain proxy %.3f ms, preview %.3f ms. It adds %.2f of the proxy's, target at most %.0f, met: %v\n",
				size>>10, direct, plain, preview, ratio, previewTarget, ratio <= previewTarget)
		}
		return nil
	})
}

// startPreview returns the origins of the server, the proxy and the preview, and a client that has opened the link.
func startPreview(ctx context.Context, r sandboxRig) (origins []string, _ *http.Client, _ error) {
	self, selfErr := os.Executable()
	server, serverErr := freeAddress()
	proxy, proxyErr := freeAddress()
	_, allowErr := r.output(ctx, "sh", "-ec", `mkdir ~/.claude; echo '{"permissions":{"allow":["Bash"]}}' >~/.claude/settings.json`)
	if err := errors.Join(selfErr, serverErr, proxyErr, allowErr); err != nil {
		return nil, nil, err
	}
	if err := errors.Join(r.restart(ctx), r.spawn("/usr/bin/env", serveAt+"="+proxy, proxyTo+"="+server, self)); err != nil {
		return nil, nil, err
	}
	serve := model.Tool("Bash", map[string]any{"command": serveAt + "=" + server + " " + text.ShellQuote(self), "run_in_background": true})
	id, err := r.output(ctx, r.reins, "run", "--detach", r.model.Script(model.Reply(serve)))
	if err != nil {
		return nil, nil, err
	}
	var link api.Preview
	if err := until(ctx, 200*time.Millisecond, func() error {
		return r.client.call(ctx, "/api/v1/sessions/"+id+"/previews", api.NewPreview{}, &link)
	}); err != nil {
		return nil, nil, err
	}

	jar, _ := cookiejar.New(nil) // it fails for no options
	client := &http.Client{Jar: jar, Transport: &http.Transport{DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		_, port, _ := net.SplitHostPort(address) // the transport gives both
		return new(net.Dialer).DialContext(ctx, network, "127.0.0.1:"+port)
	}}}
	origin, _, _ := strings.Cut(link.URL, "/.reins/")
	return []string{"http://" + server, "http://" + proxy, origin}, client, fetchBytes(ctx, client, link.URL, 0)
}

func fetchBytes(ctx context.Context, client *http.Client, address string, size int) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	resp, err := client.Do(request)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	n, err := io.Copy(io.Discard, resp.Body)
	if err == nil && (resp.StatusCode != http.StatusOK || n != int64(size)) {
		err = fmt.Errorf("%s gave %s and %d bytes", address, resp.Status, n)
	}
	return err
}
