# `goreleaser release --snapshot --clean` builds all artifacts in dist/.
version: 2
project_name: teams

before:
  hooks:
    - rm -rf bin/share bin/libexec
    - mkdir -p bin/libexec
    - scripts/extras bin/share

builds:
  - &build
    id: linux
    main: ./cmd/teams
    no_main_check: true # goreleaser 2.11 cannot parse generic methods
    env: [CGO_ENABLED=0]
    goos: [linux]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.releaseVersion={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    hooks:
      post: cp "{{ .Path }}" bin/libexec/teams-{{ .Os }}-{{ .Arch }}
  - <<: *build
    id: darwin
    goos: [darwin]

archives:
  - id: linux
    ids: [linux]
    formats: [tar.gz]
    files:
      - LICENSE
      - README.md
      - docs/*
      - {src: bin/share, dst: share}
  # A Mac uploads one of the Linux builds to a member's host.
  - id: darwin
    ids: [darwin]
    formats: [tar.gz]
    files:
      - LICENSE
      - README.md
      - docs/*
      - {src: bin/share, dst: share}
      - {src: bin/libexec/teams-linux-*, dst: libexec, strip_parent: true}

nfpms:
  - formats: [deb]
    ids: [linux]
    file_name_template: "{{ .ConventionalFileName }}"
    maintainer: The teams authors
    description: |-
      Run a team of coding agents
      Starts a lead and its teammates, each a coding agent, with shared tasks
      and messages, in one terminal, in tmux or headless.
    license: MIT
    section: devel
    recommends: [git, tmux]
    contents:
      - {src: bin/share/man/man1/*, dst: /usr/share/man/man1/, file_info: {mode: 0644}}
      - {src: bin/share/bash-completion/completions/teams, dst: /usr/share/bash-completion/completions/teams, file_info: {mode: 0644}}
      - {src: bin/share/zsh/site-functions/_teams, dst: /usr/share/zsh/vendor-completions/_teams, file_info: {mode: 0644}}
      - {src: bin/share/fish/vendor_completions.d/teams.fish, dst: /usr/share/fish/vendor_completions.d/teams.fish, file_info: {mode: 0644}}
      - {src: LICENSE, dst: /usr/share/doc/teams/copyright, file_info: {mode: 0644}}
      - {src: README.md, dst: /usr/share/doc/teams/README.md, file_info: {mode: 0644}}
      - {src: docs/*.*, dst: /usr/share/doc/teams/docs/, file_info: {mode: 0644}}
      - {src: docs/hosts/*, dst: /usr/share/doc/teams/docs/hosts/, file_info: {mode: 0644}}

checksum:
  name_template: checksums.txt

# The files stay in dist/: the project has no host to publish to.
release:
  disable: true
changelog:
  disable: true
