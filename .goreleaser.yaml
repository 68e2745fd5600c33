# `make release` runs this. docs/install.md describes what it writes.
version: 2
project_name: forge

env:
  - CGO_ENABLED=0
  # The guests must run on any machine, whatever the builder has set.
  - GOAMD64=v1
  - GOARM64=v8.0
  - SOURCE_DATE_EPOCH={{ .CommitTimestamp }}

before:
  hooks:
    - go run -trimpath ./pkg/sandbox/image/compileguests
    - go run -trimpath ./pkg/cli/reference

# TARGET, such as linux_amd64, leaves the other three out.
builds:
  - &build
    id: linux_amd64
    targets: [linux_amd64]
    skip: '{{ ne (envOrDefault "TARGET" "linux_amd64") "linux_amd64" }}'
    main: ./cmd/forge
    flags: [-trimpath]
    tags: [forge_guests]
    ldflags: ["-s -w -X forge/pkg/cli.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - <<: *build
    id: linux_arm64
    targets: [linux_arm64]
    skip: '{{ ne (envOrDefault "TARGET" "linux_arm64") "linux_arm64" }}'
  - <<: *build
    id: darwin_amd64
    targets: [darwin_amd64]
    skip: '{{ ne (envOrDefault "TARGET" "darwin_amd64") "darwin_amd64" }}'
  - <<: *build
    id: darwin_arm64
    targets: [darwin_arm64]
    skip: '{{ ne (envOrDefault "TARGET" "darwin_arm64") "darwin_arm64" }}'

# The commit's time makes dpkg see a later snapshot as an upgrade.
snapshot:
  version_template: "{{ incpatch .Version }}-snapshot.{{ .CommitTimestamp }}.g{{ .ShortCommit }}"

archives:
  - formats: [tar.gz]
    wrap_in_directory: true
    # tar, run by root, would give the files to whoever has the builder's user id.
    builds_info: &owned { owner: root, group: root, mtime: "{{ .CommitDate }}" }
    files:
      - { src: "*.md", info: *owned }
      - { src: docs, info: *owned }
      - { src: deploy, info: *owned }
      - { src: build/man/*, dst: man, strip_parent: true, info: *owned }
      - { src: build/completions/*, dst: completions, strip_parent: true, info: *owned }

nfpms:
  - formats: [deb]
    section: devel
    priority: optional
    maintainer: forge <forge@example.invalid>
    description: |-
      run a coding agent in a sealed sandbox, and get its work back as a PR
      The agent works on a copy of a repository, in a container that has no host
      mount, no network and no secret. Only what you review reaches GitHub.
    mtime: "{{ .CommitDate }}"
    dependencies: ["git (>= 1:2.31)", ca-certificates]
    # With FORGE_SERVER, or an engine over ssh, this machine needs no engine.
    recommends: ["docker.io | docker-ce | docker-desktop | moby-engine | podman", gh]
    suggests: [golang-go, libnotify-bin, openssh-client, xdg-utils]
    contents:
      - { src: build/man/*, dst: /usr/share/man/man1/ }
      - { src: build/completions/forge.bash, dst: /usr/share/bash-completion/completions/forge }
      - { src: build/completions/_forge, dst: /usr/share/zsh/vendor-completions/_forge }
      - { src: build/completions/forge.fish, dst: /usr/share/fish/vendor_completions.d/forge.fish }
      - { src: deploy/systemd/forge.service, dst: /usr/lib/systemd/user/forge.service }
      - { src: deploy/kubernetes/*, dst: /usr/share/doc/forge/deploy/kubernetes/ }
      - { src: docs, dst: /usr/share/doc/forge/docs, type: tree }
      - { src: "./*.md", dst: /usr/share/doc/forge/ }

checksum:
  name_template: checksums.txt

# Nothing is published: the packages stay in dist/.
changelog:
  disable: true
release:
  disable: true
