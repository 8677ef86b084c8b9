# docs/install.md says how to use this. .ci/package rewrites the goos, goarch and
# flags lines, so keep each on one line.
version: 2
project_name: errand

builds:
  - &build
    id: errand
    binary: errand
    main: ./cmd/errand
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ['-s -w -X {{ .ModulePath }}/internal/door/release.linked=v{{ .Version }}']
    mod_timestamp: '{{ .CommitTimestamp }}'
  - <<: *build
    id: errand-server
    binary: errand-server
    main: ./cmd/errand-server
    goos: [linux]

archives:
  - id: errand
    ids: [errand]
    name_template: 'errand_{{ .Version }}_{{ .Os }}_{{ .Arch }}'
    files: [LICENSE, README.md, docs/*.md, docs/guides/*.md, docs/images/*.png]
    format_overrides:
      - {goos: windows, formats: [zip]}
  - id: errand-server
    ids: [errand-server]
    name_template: 'errand-server_{{ .Version }}_{{ .Os }}_{{ .Arch }}'
    files: [LICENSE, README.md, docs/*.md, docs/guides/*.md, docs/images/*.png]

checksum:
  name_template: checksums.txt

snapshot:
  version_template: '{{ incpatch .Version }}-snapshot.{{ .ShortCommit }}'

changelog:
  disable: true

# Nothing is published from here.
release:
  disable: true
