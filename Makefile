# Keep to what a Mac has: GNU make 3.81 and bash 3.2.
SHELL := bash

GOLANGCI_LINT ?= $$(.ci/tool golangci-lint)
GORELEASER ?= $$(.ci/tool goreleaser)
FUZZTIME ?= 5m
TARGETS := linux_amd64 linux_arm64 darwin_amd64 darwin_arm64

# Two steps, because `eval "$(e2e/up)"` would succeed when e2e/up fails.
WITH_RIG = rig=$$(e2e/up) && eval "$$rig" &&

.PHONY: build install test test-scale test-real test-arm64 test-cgroup2 unit race fuzz bench soak capacity demo lint docs release

build:
	CGO_ENABLED=0 go build -o bin/forge ./cmd/forge

install:
	CGO_ENABLED=0 go install ./cmd/forge

# These tests prove sizes, long waits, the rarer tools and faults, and the ways to install.
# They are left to test-real, which keeps .ci/run under 40 minutes.
SLOW = PromoteSeesEveryPage|ALargeRepositoryIsComplete|TwentyIssues|AHungGit|TheOtherPackageManagers|OnAnEngineOfItsOwn|OnADiskThatFails
SLOW := $(SLOW)|PromoteResumesAfterAKillWhileSigning|PromoteSignsRevisions|PromoteFollowsAPRThatIsClosed|ADryRunOfAll
SLOW := $(SLOW)|AutoFollows|AJobFailsWhenOllamaGoesAway|AnEngineThatHangsOnARemoval
SLOW := $(SLOW)|LFSContentOutlives|LFSPublishesNothing|ALaterRunGetsOnlyTheLFS
SLOW := $(SLOW)|ARevisionAndItsCheck|ASessionOutlastsRewritten|AClonesOwnLimits|AfterARebaseTheUsersNewer|ASessionsDiffAnd
SLOW := $(SLOW)|MySQLRuns|PlaywrightAndPuppeteer|OtherAgentsGiveAPastedImage
SLOW := $(SLOW)|PromoteResumesAfterAFaultInACreation|PromoteResumesAfterAFaultInTheJournal|PromoteTellsApart
SLOW := $(SLOW)|ARepositoryThatTheBackupHadNot|AnItemOpenedAsTheSupervisorDies|WorkSurvivesAFullForge|AMovedRepositoryKeeps
SLOW := $(SLOW)|ACheckAndAJobTakeTheSpare|NativeCodeBuildsOffline|AnImageOfTheUsersChoice|TheUsersOwnBuild|PackagesComeFromCondaForge
SLOW := $(SLOW)|TheInboxHasFailures|TheInboxIsTrueAfter
SLOW := $(SLOW)|ActivityOfRealAgents|ActivityOutlastsCompaction
SLOW := $(SLOW)|ACommentOnALineReaches|ARevisionFromThePage|NoScreenOfThePage
SLOW := $(SLOW)|ViteReloads|AutoWorksOnAStrangers|AutoRevisesThePROfAny|WorkGoesBackAndForth|ASetUpThatGoesWrong
SLOW := $(SLOW)|Trained|OtherAgentsCompactBefore|AgentsStartWithoutSettings|AVersionThatDoesNotExist|AgentsGoOnAfter|CodexAndOpenCodeRunOnRealOllama
SLOW := $(SLOW)|AiderGivesUp|AiderWorksAJob|AiderOpensAPRAtATerminal|ARepositorysSettingsCannotDerailOther
SLOW := $(SLOW)|AnAttachedPictureIsShown|ACheckAndARevisionGetOnly|APostgresAppGoes|TypedTextIsKept
SLOW := $(SLOW)|EvalGoesOnAfterACrash|EvalDoesNotCount|AttemptsHeedWhat|ProofsWithOtherRunners|ProofsInGo|ProofsInNode
SLOW := $(SLOW)|WithoutAProofTheBest|EvalSaysWhy|EachJobFailsAlone|StatusLogsAndStopCoverJobs|AModelsReviewIsLabelled|AnAmendLeavesTheBase
SLOW := $(SLOW)|WorkOutlivesThe|EveryKindOfRepository|PromoteFromEveryKindOfClone|RewritingHistoryBetween|APRKeepsItsDiff
SLOW := $(SLOW)|AiderFailsWithTheCause|OtherAgentsOpenAPRAtATerminal|ThePageTakesAFreePort|FilesThatTheUserAttaches
SLOW := $(SLOW)|AServiceThatCannotRun|APreviewsCommandAndSandbox|AnInterruptedBuildStops|PromoteObjectionsFollowTheCommitsIntoABase
INSTALLS = ^TestSetUp(GoInstall|Packages)
EMULATED = ^TestSetUpEmulated

# The end-to-end tests build the program in a subprocess, so Go's test cache does not see it change.
test:
	$(WITH_RIG) go test -vet=off -count 1 -parallel 4 -timeout 35m -skip '^Test(SetUp|$(SLOW))' ./...

# Each set-up installs and starts what it needs, which takes root on Debian. The downloads begin while the images are built.
test-scale:
	$(WITH_RIG) { e2e/up setups >/dev/null 2>&1 & } && \
		go test -v -vet=off -count 1 -parallel 8 -timeout 25m -run '^TestSetUp' -skip '$(INSTALLS)|$(EMULATED)' ./e2e

# Two tests of the sandbox's gh compare it with the real one, which the rig provides. It also provides the programs that sign commits.
# With -short, the longest tables and the simulation run only some of their cases.
UNIT = go test -vet=off -short -skip 'TheRealProgramsOwn|EveryOtherRealCommand|InChromium|^TestSigning'
unit:
	$(UNIT) ./pkg/... ./e2e/layout ./e2e/manual

# On Linux the race detector needs a C compiler.
race:
	CGO_ENABLED=1 $(UNIT) -race -timeout 20m ./pkg/...

test-real: race
	$(WITH_RIG) go test -vet=off -count 1 -parallel 4 -timeout 120m -skip '^TestSetUp' ./e2e -forge.race
	$(WITH_RIG) e2e/up setups >/dev/null && go test -vet=off -count 1 -timeout 25m -run '$(INSTALLS)' ./e2e
	$(MAKE) test-arm64 test-cgroup2

# The emulator runs one program, so this leaves out the tests in which git starts the test's own program as a filter.
test-arm64:
	qemu=$$(e2e/rig/emulators arm64) && GOARCH=arm64 CGO_ENABLED=0 go test -vet=off -short -timeout 10m -exec "$$qemu" \
		-skip 'TheRealProgramsOwn|EveryOtherRealCommand|LFSContent(IsSavedWith|ThatTheForgeRefuses|WaitsForACall)' ./pkg/guest/...
	rig=$$(e2e/up images) && eval "$$rig" && go test -v -vet=off -count 1 -timeout 15m -run '$(EMULATED)ARM64' ./e2e

test-cgroup2:
	rig=$$(e2e/up images) && eval "$$rig" && go test -v -vet=off -count 1 -timeout 40m -run '$(EMULATED)CgroupV2' ./e2e

# Go fuzzes one target at a time. An input that fails is kept in the package's testdata/fuzz.
fuzz:
	@grep -r --include '*_test.go' -o '^func Fuzz[A-Za-z0-9_]*' pkg | sort | while IFS=': ' read -r file _ target; do \
		echo "$$target in $${file%/*}"; \
		go test -vet=off -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) "./$${file%/*}" </dev/null || exit; \
	done

bench:
	$(WITH_RIG) go test -run '^$$' -bench . -skip '^Benchmark(SetUp|Soak)' -benchtime 1x -timeout 90m ./e2e

soak:
	$(WITH_RIG) go test -run '^$$' -bench '^BenchmarkSoak' -benchtime 1x -timeout 90m ./e2e

capacity:
	rig=$$(e2e/up images) && eval "$$rig" && go test -v -run '^$$' -bench '^BenchmarkSetUpCapacity' -benchtime 1x -timeout 25m ./e2e

demo: build
	rig=$$(e2e/up images) && eval "$$rig" && go run ./e2e/demo

docs:
	go run ./pkg/cli/reference

# A commit that has a version's tag is released as that version, and any other as a snapshot.
release:
	$(if $(filter-out $(TARGETS),$(TARGET)),$(error TARGET must be one of: $(TARGETS)))
	tool="$(GORELEASER)" && umask 022 && \
		"$$tool" release --clean $(if $(filter darwin_%,$(TARGET)),--skip nfpm) \
		$$(git describe --tags --exact-match --match 'v[0-9]*' >/dev/null 2>&1 || echo --snapshot)

# The program for macOS is thrown away, so it is not optimised.
# The linter's cache holds paths, so one that is shared replays another checkout's findings without their nolint lines.
lint:
	go vet ./...
	CGO_ENABLED=0 GOOS=linux go build ./...
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 go build -gcflags 'all=-N -l -dwarf=false' -ldflags '-s -w' -o /dev/null ./cmd/forge
	tool="$(GOLANGCI_LINT)" && GOLANGCI_LINT_CACHE="$$PWD/bin/.lint-cache" "$$tool" run ./...
