version: "2"

run:
  allow-parallel-runners: true
  build-tags: [release]

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - makezero
    - modernize
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - rowserrcheck
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    depguard:
      rules:
        hub:
          files: ["**/internal/hub/**"]
          deny:
            - pkg: github.com/reins/reins/internal/host
              desc: the hub reaches a host only over the link, so that there is no second, local path
        hub-parts:
          files: ["**/internal/hub/*/**", "!**/internal/hub/openapi/**"]
          deny:
            - pkg: github.com/reins/reins/internal/hub$
              desc: the hub puts its parts together, and no part knows it
            - pkg: github.com/reins/reins/internal/hub/httpapi
              desc: routes call the parts, and no part calls a route
            - pkg: github.com/reins/reins/internal/hub/protocol9$
              desc: a host's dialect is chosen once, so the parts know only hostlink.Dialect
        hub-dialects:
          files: ["**/internal/hub/**", "!**/internal/hub/protocol9/**", "!**/internal/hub/ledger/dialect.go"]
          deny:
            - pkg: github.com/reins/reins/internal/hub/protocol9/commands
              desc: only ledger/dialect.go chooses a run's dialect, and nothing else asks which it is
        hub-records:
          files: ["**/internal/hub/store/**", "**/internal/hub/ledger/**", "**/internal/hub/dialect/**"]
          deny:
            - pkg: github.com/reins/reins/internal/link/protocol9
              desc: what is particular to protocol 9 is behind dialect.Dialect
            - pkg: github.com/reins/reins/internal/agent/claude
              desc: what is stored is the same for every agent
            - pkg: github.com/reins/reins/internal/hub/hostlink
              desc: a transaction never waits for a host; it queues a command
            - pkg: github.com/reins/reins/internal/hub/cluster
              desc: a transaction never waits for another replica
        hub-live:
          files: ["**/internal/hub/live/**", "**/internal/hub/auth/**", "**/internal/hub/cluster/**"]
          deny:
            - pkg: github.com/reins/reins/internal/hub/hostlink
              desc: these serve the links and the routes alike, and ask no host anything
        hub-routes:
          files: ["**/internal/hub/httpapi/**", "**/internal/hub/fleet/**", "**/internal/hub/relay/**"]
          deny:
            - pkg: github.com/reins/reins/internal/hub/cluster
              desc: only hostlink knows at which replica a host is
            - pkg: github.com/reins/reins/internal/agent/claude
              desc: only package imports deals with an agent's files
        hub-mux:
          files: ["**/internal/hub/**", "!**/internal/hub/httpapi/**"]
          deny:
            - pkg: github.com/danielgtaylor/huma
              desc: every route is declared in httpapi, with who may call it
        link:
          files: ["**/internal/link/**"]
          deny:
            - pkg: github.com/reins/reins/internal/hub
              desc: both ends use the link, so it knows neither
            - pkg: github.com/reins/reins/internal/host
              desc: both ends use the link, so it knows neither
        host:
          files: ["**/internal/host/**"]
          deny:
            - pkg: github.com/reins/reins/internal/hub
              desc: a host reaches the hub only over the link, so that there is no second, local path
        host-parts:
          files: ["**/internal/host/*/**"]
          deny:
            - pkg: github.com/reins/reins/internal/host$
              desc: the host puts its parts together, and no part knows it
            - pkg: github.com/reins/reins/internal/host/protocol9
              desc: it is behind run.Upstream and uplink.Peer, which only the host's wiring chooses
            - pkg: github.com/reins/reins/internal/host/terminals
              desc: it is behind run.Process, which only the host's wiring chooses
        host-sql:
          files: ["**/internal/host/**", "!**/internal/host/hostdb/**"]
          deny:
            - pkg: github.com/reins/reins/internal/base/sqldb
              desc: all of a host's SQL is in hostdb
            - pkg: database/sql
              desc: all of a host's SQL is in hostdb
        host-run:
          files: ["**/internal/host/run/**", "**/internal/host/uplink/**", "!$test"]
          deny:
            - pkg: github.com/reins/reins/internal/agent/
              desc: what differs by agent is in its Program
            - pkg: github.com/reins/reins/internal/terminal/hooked
              desc: an agent in a terminal is behind run.Process
        host-run-upstream:
          files: ["**/internal/host/run/**"]
          deny:
            - pkg: github.com/reins/reins/internal/link/protocol9
              desc: what is particular to protocol 9 is behind run.Upstream
            - pkg: github.com/reins/reins/internal/host/uplink
              desc: a run goes on without a link, and knows it only as run.Link
        agents:
          files: ["**/internal/agent/**", "**/internal/gate/**", "**/internal/terminal/**", "**/internal/workspace/**", "**/internal/mesh/**", "!$test"]
          deny:
            - pkg: github.com/reins/reins/internal/host
              desc: the host calls these, and they know no host
            - pkg: github.com/reins/reins/internal/hub
              desc: these serve a host, which may be on another machine than its hub
        base:
          files: ["**/internal/base/**", "!$test"]
          list-mode: lax
          allow: [github.com/reins/reins/internal/base]
          deny:
            - pkg: github.com/reins/reins
              desc: base is the plumbing that every part may use, so it knows none of them
        keeper:
          files: ["**/internal/keeper/**"]
          deny:
            - pkg: github.com/reins/reins/internal/hub
              desc: a keeper outlives upgrades, so it knows only its own small protocol
            - pkg: github.com/reins/reins/internal/host
              desc: a keeper outlives upgrades, so it knows only its own small protocol
        sandbox:
          files: ["**/internal/sandbox/**", "!$test"]
          deny:
            - pkg: github.com/reins/reins/internal/host
              desc: a warden outlives its host, and knows it only by a socket and a few files
            - pkg: github.com/reins/reins/internal/hub
              desc: no sandbox reaches the hub
            - pkg: github.com/reins/reins/internal/agent
              desc: what differs by agent is in its Needs, which the host lays out
        cli-parts:
          files: ["**/internal/cli/*/**"]
          deny:
            - pkg: github.com/reins/reins/internal/cli/cmd/
              desc: only the root knows the groups of commands; what two groups need goes in cmdutil, follow, machine or ui
            - pkg: github.com/reins/reins/internal/cli$
              desc: the root puts the parts together, and no part knows it
        cli:
          files: ["**/internal/cli/**", "!**/internal/cli/cmd/database/**", "!$test"]
          deny:
            - pkg: github.com/reins/reins/internal/hub
              desc: a command reaches a hub through the public API, as it may be on another machine; only reins db opens its database
        checker:
          files: ["**/internal/testkit/checker/**", "!$test"]
          deny:
            - pkg: github.com/reins/reins
              desc: a checker that shared code with reins would share its faults
        public:
          files: ["${base-path}/wire/**", "${base-path}/api/**", "!$test"]
          deny:
            - pkg: github.com/reins/reins/internal
              desc: a public package is a promise for ever, and internal ones change freely
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    gocritic:
      disabled-checks: [ifElseChain, singleCaseSwitch, exitAfterDefer]
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
          arguments:
            - allowTypesBefore: "*testing.T,testing.TB"
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: exported
          arguments: [disableStutteringCheck]
        - name: package-comments
        - name: receiver-naming
        - name: time-equal
        - name: var-naming
          arguments: [[], [], [{ skipPackageNameChecks: true }]]
  exclusions:
    rules:
      # Only the public packages owe a comment on every exported name.
      - path-except: ^(api|wire)/
        linters: [revive]
        text: "^exported: exported "
      - linters: [errcheck]
        source: ^\s*defer .*\.(Close|CloseNow|Rollback)\(\)

formatters:
  enable: [gofumpt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
