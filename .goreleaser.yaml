version: 2
project_name: reins

builds:
  - main: ./cmd/reins
    env: [CGO_ENABLED=0]
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/reins/reins/internal/base/build.version=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [LICENSE, README.md, docs]

nfpms:
  - formats: [deb]
    maintainer: The reins authors
    description: Run coding agents on your own machines, and steer them from anywhere
    homepage: https://github.com/reins/reins
    license: Apache-2.0
    section: devel
    recommends: [bubblewrap, ca-certificates, git, tmux]
    contents:
      - { src: LICENSE, dst: /usr/share/doc/reins/copyright }
      - { src: README.md, dst: /usr/share/doc/reins/README.md }
      - { src: docs, dst: /usr/share/doc/reins/docs, type: tree }

checksum:
  name_template: checksums.txt

release:
  draft: true
