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
          files: ["**/internal/hub/**", "**/internal/hub/store/**"]
          deny:
            - pkg: github.com/reins/reins/internal/host
              desc: the hub reaches a host only over the link, so that there is no second, local path
        host:
          files: ["**/internal/host/**"]
          deny:
            - pkg: github.com/reins/reins/internal/hub
              desc: a host reaches the hub only over the link, so that there is no second, local path
            - pkg: github.com/reins/reins/internal/hub/store
              desc: the store is the hub's, and may be on another machine
        keeper:
          files: ["**/internal/keeper/**"]
          deny:
            - pkg: github.com/reins/reins/internal/hub
              desc: a keeper outlives upgrades, so it knows only its own small protocol
            - pkg: github.com/reins/reins/internal/host
              desc: a keeper outlives upgrades, so it knows only its own small protocol
            - pkg: github.com/reins/reins/internal/hub/store
              desc: a keeper outlives upgrades, so it knows only its own small protocol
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
