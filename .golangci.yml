version: "2"

run:
  timeout: 10m

linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - gocritic
    - gosec
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      # A test runs programs and writes files in folders of its own, makes up passwords, and wants randomness that repeats.
      - path: _test\.go$
        linters: [gosec]
        text: "^G(101|122|204|301|302|304|306|404|702|703):"

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
