# Keep to what a Mac has: GNU make 3.81 and bash 3.2.
SHELL := bash

GOLANGCI_LINT ?= golangci-lint

# Two steps, because `eval "$(e2e/up)"` would succeed when e2e/up fails.
WITH_RIG = rig=$$(e2e/up) && eval "$$rig" &&

.PHONY: build install test unit bench demo lint

build:
	CGO_ENABLED=0 go build -o bin/forge ./cmd/forge

install:
	CGO_ENABLED=0 go install ./cmd/forge

test:
	$(WITH_RIG) go test -vet=off -parallel 4 -timeout 25m ./...

# Two tests of the sandbox's gh compare it with the real one, which the rig provides.
unit:
	go test -skip 'TheRealProgramsOwn|EveryOtherRealCommand' ./pkg/... ./internal/...

bench:
	$(WITH_RIG) go test -run '^$$' -bench . -benchtime 1x -timeout 25m ./e2e

demo: build
	rig=$$(e2e/up images) && eval "$$rig" && go run ./e2e/demo

lint:
	go vet ./...
	CGO_ENABLED=0 GOOS=linux go build ./...
	CGO_ENABLED=0 GOOS=darwin go build ./...
	$(GOLANGCI_LINT) run ./...
