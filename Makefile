# make test needs Go, npm, git and a C compiler (for the race detector). It
# installs the rest into .tools and web/node_modules. make build needs only Go,
# as the web app's bundle is committed.

pinned = $(shell sed -n 's/^const $(1)Version = "\(.*\)"/\1/p' internal/testkit/testkit.go)
CLAUDE_VERSION := $(call pinned,Claude)
CODEX_VERSION := $(call pinned,Codex)
OPENCODE_VERSION := $(call pinned,OpenCode)
GEMINI_VERSION := $(call pinned,Gemini)
LINT_VERSION := 2.12.2

# From a cold cache, much of make test is the compiler, and much of that its garbage collector.
test: export GOGC ?= 400
# As it is released. Only the race detector needs cgo.
test: export CGO_ENABLED = 0
# No debugger will read them.
test: export GOFLAGS += -gcflags=all=-dwarf=false -ldflags=-w

# Each tool's target has its version in its name and is made last, so a second
# run is free and an interrupted one starts over.
CLAUDE := .tools/claude-code-$(CLAUDE_VERSION)/bin/claude
CODEX := .tools/codex-$(CODEX_VERSION)/bin/codex
OPENCODE := .tools/opencode-$(OPENCODE_VERSION)/bin/opencode
GEMINI := .tools/gemini-$(GEMINI_VERSION)/bin/gemini
VITE := .tools/vite-$(call pinned,Vite)/bin/vite
OLDEST := .tools/claude-code-$(call pinned,OldestClaude)/bin/claude .tools/codex-$(call pinned,OldestCodex)/bin/codex
LINT_STAMP := .tools/golangci-lint-$(LINT_VERSION).stamp
# This stamp also makes node_modules a module of its own, which ./... leaves out.
NODE_STAMP := web/node_modules/go.mod

.PHONY: build web tools tmux git-lfs gh bubblewrap curl chromium postgres pgbouncer lint web-check web-test quick test full chaos fuzz bench

build:
	CGO_ENABLED=0 go build -trimpath -o bin/reins ./cmd/reins

# $(call types,FILE) writes the API's TypeScript types.
types = mkdir -p .tools && go run ./internal/hub/openapi >.tools/openapi.json && \
	web/node_modules/.bin/openapi-typescript .tools/openapi.json --default-non-nullable=false --output $(1)

web: $(NODE_STAMP)
	$(call types,web/src/data/api.gen.ts)
	cd web && node build.js

.PHONY: docs
docs:
	REINS_TEST_UPDATE=1 go test -vet=off -count 1 -run TestReference_IsUpToDate ./internal/cli

tools: $(CLAUDE) $(CODEX) $(OPENCODE) $(GEMINI) $(VITE) $(LINT_STAMP) $(NODE_STAMP) tmux git-lfs bubblewrap curl chromium postgres pgbouncer

# $(call apt,PACKAGE,WHAT NEEDS IT) installs a Debian package if it can.
apt = { test "$$(id -u)" = 0 && command -v apt-get >/dev/null && \
	apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $(1); } || \
	{ echo "The $(2) need $(1): install it with your package manager" >&2; exit 1; }

tmux:
	@command -v tmux >/dev/null || $(call apt,tmux,terminal tests)

git-lfs:
	@command -v git-lfs >/dev/null || $(call apt,git-lfs,tests of worktrees)

gh:
	@command -v gh >/dev/null || $(call apt,gh,tests of pull requests)

bubblewrap:
	@test "$$(uname)" != Linux || command -v bwrap >/dev/null || $(call apt,bubblewrap,tests of the sandbox)

curl:
	@command -v curl >/dev/null || $(call apt,curl,tests of the sandbox)

postgres:
	@command -v initdb >/dev/null || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || $(call apt,postgresql,tests of replicas)

pgbouncer:
	@command -v pgbouncer >/dev/null || test -x /usr/sbin/pgbouncer || $(call apt,pgbouncer,tests of connection poolers)

# CHROMIUM names a browser that is not on the PATH.
chromium:
	@test -n "$$CHROMIUM" || command -v chromium >/dev/null || command -v chromium-browser >/dev/null || \
		$(call apt,chromium,browser tests)

$(NODE_STAMP): web/package.json web/package-lock.json
	cd web && npm ci --include=dev --loglevel=error
	echo 'module node_modules' >$@

# $(call native,PACKAGE,BINARY) links to the binary in the platform package that npm picks for this machine.
native = mkdir -p $(@D) && \
	npm install --prefix $(dir $(@D)) --ignore-scripts --include=optional --no-package-lock --no-audit --no-fund --loglevel=error $(1) && \
	cd $(@D) && set -- ../node_modules/$(2) && \
	{ test -x "$$1" || { echo "$(1) has no binary for this platform" >&2; exit 1; }; } && \
	ln -sf "$$1" $(@F)

.tools/claude-code-%/bin/claude:
	$(call native,@anthropic-ai/claude-code@$*,@anthropic-ai/claude-code-*/claude)

.tools/codex-%/bin/codex:
	$(call native,@openai/codex@$*,@openai/codex-*/vendor/*/bin/codex)

$(OPENCODE):
	$(call native,opencode-ai@$(OPENCODE_VERSION),opencode-*-*/bin/opencode)

# A Node script, whose optional packages are native add-ons that it can do without.
$(GEMINI):
	mkdir -p $(@D)
	npm install --prefix $(dir $(@D)) --ignore-scripts --omit=optional --no-package-lock --no-audit --no-fund --loglevel=error \
		@google/gemini-cli@$(GEMINI_VERSION)
	ln -sf ../node_modules/.bin/gemini $@

# Its bundler is a native package, which npm picks for this machine.
.tools/vite-%/bin/vite:
	mkdir -p $(@D)
	npm install --prefix $(dir $(@D)) --ignore-scripts --include=optional --no-package-lock --no-audit --no-fund --loglevel=error vite@$*
	ln -sf ../node_modules/.bin/vite $@

# conda-forge's build saves two minutes of compiling.
$(LINT_STAMP):
	mkdir -p .tools/bin && rm -f .tools/bin/golangci-lint
	{ command -v micromamba >/dev/null && \
		micromamba create -q -y -p "$(CURDIR)/.tools/lint" --override-channels -c conda-forge golangci-lint=$(LINT_VERSION) && \
		ln -s ../lint/bin/golangci-lint .tools/bin; } || \
		GOBIN="$(CURDIR)/.tools/bin" go install -ldflags=-w github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINT_VERSION)
	touch $@

# The linter keys its cache by content, but keeps each finding's full path and reads that file to apply
# exclusions. So every checkout has its own cache, and a new one once it is moved.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/.tools/lint-cache/$(firstword $(shell pwd -P | cksum))
lint: $(LINT_STAMP) $(NODE_STAMP)
	.tools/bin/golangci-lint run ./...

web-check: $(NODE_STAMP)
	cd web && npm run --silent check
	$(call types,.tools/api.gen.ts)
	@cmp .tools/api.gen.ts web/src/data/api.gen.ts || { echo "The API's types are stale: run make web" >&2; exit 1; }
	cd web && node build.js ../.tools/dist
	@diff -rq .tools/dist web/dist || { echo "The bundle is stale: run make web" >&2; exit 1; }

web-test: $(CLAUDE) $(CODEX) $(VITE) $(NODE_STAMP) chromium bubblewrap
	cd web && npm test

# The linter has run vet.
GOTEST := go test -vet=off

# The packages whose tests need no agent, browser or server, and start no reins.
QUICK := ./api ./wire/... ./docs ./internal/agent/... ./internal/cli/... ./internal/host/... ./internal/hub/... ./internal/link/...

quick: lint
	$(GOTEST) $(QUICK)

# SQLite, which is translated C, would be ten times slower under the race detector. Spare no package that
# uses sync.Map, as its driver does: the linker may take that copy of the generic code, and sound code then looks raced.
UNRACED := modernc.org/sqlite/lib modernc.org/libc
RACETEST := CGO_ENABLED=1 GOFLAGS="$$GOFLAGS $(foreach p,$(UNRACED),-gcflags=$(p)=-race=false)" $(GOTEST) -race

# The end-to-end tests that cross the most goroutines run with the race detector.
RACED := Stress|Conformance/claude|TestKill_|TestFleet_Three|TestNative_Either|TestPlainController_Survives|TestPlainHost_Broken|TestMesh_ABuilder|TestRelay_|TestReplicas_

# These start no goroutine, and their property tests are slow under it.
SERIAL := internal/gate internal/terminal/screen

# Without a terminal or -v, go test would not show that the upgrade test has skipped.
RELEASED := $(shell sed -n 's/^const releasedCommit = "\(.*\)"/\1/p' internal/testkit/rig/released.go)

# The steps take turns, even with -j, but the compiler uses the time that installing waits.
# End-to-end tests often wait, so it takes more of them than cores to keep those busy.
test: export REINS_TEST_REQUIRE_TOOLS = 1
test:
	go build -o /dev/null ./cmd/reins & $(MAKE) tools && wait $$!
	$(MAKE) lint web-check
	$(GOTEST) $(SERIAL:%=./%)
	$(RACETEST) -p 3 $$(go list ./... | grep -v -e /e2e $(SERIAL:%=-e '%$$'))
	REINS_TEST_ENGINE=postgres $(GOTEST) -p 3 ./internal/base/build ./internal/base/sqldb ./internal/hub/store ./internal/hub/...
	@git cat-file -e '$(RELEASED)^{commit}' 2>/dev/null || echo "The upgrade test is skipped: this clone lacks the released commit $(RELEASED)"
	$(GOTEST) -parallel 5 -timeout 25m -skip '$(RACED)' ./e2e ./e2e/chaos
	$(RACETEST) -parallel 4 -run '$(RACED)' ./e2e
	$(MAKE) web-test

# The end-to-end tests that rest on how Claude Code or Codex behaves.
AGENTS := Conformance|TestAsks|TestCancel|TestClaude|TestCodex|TestGate|TestMentions|TestNative|TestPrompts|TestTrust|TestTypist|TestUndo|TestWatch

# make test with its matrices and long stories, and then the agents' tests with their oldest releases.
full: export REINS_TEST_REQUIRE_TOOLS = 1
full: export REINS_TEST_FULL = 1
full: $(OLDEST) gh
	$(MAKE) test
	REINS_TEST_RELEASES=oldest $(GOTEST) -parallel 5 -timeout 30m -run '$(AGENTS)' ./e2e

FAULTS ?= 500
SEED ?= 1

chaos: export REINS_TEST_REQUIRE_TOOLS = 1
chaos: export REINS_TEST_FULL = 1
chaos: $(CLAUDE) postgres
	go test -v -count 1 -timeout 2h ./e2e/chaos -chaos.faults $(FAULTS) -chaos.seed $(SEED) -chaos.planted

# A count: before Go 1.27, the end of a time can fail a target that has found nothing (go.dev/issue/75804).
FUZZTIME ?= 20000x

# go test fuzzes one target at a time.
fuzz:
	@git grep -Eo '^func Fuzz[A-Za-z0-9_]+' -- '*_test.go' | while IFS=': ' read -r file _ target; do \
		echo "$$file: $$target"; \
		go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 2s "./$$(dirname "$$file")" || exit 1; \
	done

GORELEASER ?= goreleaser

# A snapshot in dist, which is published nowhere. The checks need unzip and dpkg-deb, and use HAProxy and Compose where they are installed.
.PHONY: release
release: export REINS_TEST_REQUIRE_TOOLS = 1
release: $(CLAUDE) tmux postgres
	@command -v $(GORELEASER) >/dev/null || { echo "Install GoReleaser 2, from conda-forge or with: go install github.com/goreleaser/goreleaser/v2@latest" >&2; exit 1; }
	$(GORELEASER) release --snapshot --clean --parallelism 1 --timeout 1h
	go test -tags release -count 1 -v ./e2e/release

HAPI_VERSION := $(shell sed -n 's/^const hapiVersion = "\(.*\)"/\1/p' bench/hapi.go)
HAPI := .tools/hapi-$(HAPI_VERSION)/bin/hapi

# The package's own command is a Node launcher, whose time and memory would count against HAPI.
$(HAPI):
	$(call native,@twsxtd/hapi@$(HAPI_VERSION),@twsxtd/hapi-*/bin/hapi)

SRT_VERSION := $(shell sed -n 's/^const srtVersion = "\(.*\)"/\1/p' bench/sandbox.go)
SRT := .tools/srt-$(SRT_VERSION)/node_modules/.bin/srt

$(SRT):
	mkdir -p .tools/srt-$(SRT_VERSION)
	npm install --prefix .tools/srt-$(SRT_VERSION) --ignore-scripts --no-package-lock --no-audit --no-fund --loglevel=error \
		@anthropic-ai/sandbox-runtime@$(SRT_VERSION)

.PHONY: srt
srt: $(SRT) bubblewrap
	@{ command -v socat && command -v rg; } >/dev/null || $(call apt,socat ripgrep,sandbox's benchmarks)

bench: $(CLAUDE) $(HAPI) $(NODE_STAMP) chromium postgres curl srt
	go run ./bench
