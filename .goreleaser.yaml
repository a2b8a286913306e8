# `goreleaser release --snapshot --clean` builds every package into dist/.
version: 2
project_name: memmoat

before:
  hooks:
    - go run ./packaging/manual .cache/manual

builds:
  - main: ./cmd/memmoat
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    ldflags: ["-s -w -X memmoat/internal/cli.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - LICENSE
      - README.md
      - docs/*.md
      - { src: .cache/manual/man/*, dst: man }
      - { src: .cache/manual/completions/*, dst: completions }

nfpms:
  - formats: [deb]
    maintainer: The memmoat authors
    description: A firewall for AI-agent memory
    license: MIT
    section: utils
    recommends: [git]
    suggests: [bubblewrap]
    contents:
      - { src: LICENSE, dst: /usr/share/doc/memmoat/copyright }
      - { src: .cache/manual/man/*, dst: /usr/share/man/man1/ }
      - { src: .cache/manual/completions/memmoat.bash, dst: /usr/share/bash-completion/completions/memmoat }
      - { src: .cache/manual/completions/memmoat.zsh, dst: /usr/share/zsh/vendor-completions/_memmoat }
      - { src: .cache/manual/completions/memmoat.fish, dst: /usr/share/fish/vendor_completions.d/memmoat.fish }
      - { src: packaging/memmoat.service, dst: /usr/lib/systemd/system/memmoat.service }
      - { src: packaging/memmoat.sysusers, dst: /usr/lib/sysusers.d/memmoat.conf }

checksum:
  name_template: checksums.txt

changelog:
  disable: true # see CHANGELOG.md

release:
  disable: true # the project is published nowhere
