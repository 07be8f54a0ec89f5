# `build`, `test`, `lint`, `apidiff` and `generate` need only Go. `.ci/install all` installs what the other targets need.

MODULES    = $(patsubst %/go.mod,%,$(shell find . -name go.mod -not -path './tools/*'))
SCRIPTS    = $(shell find . -name '*.py' -not -path './.*')
PLATFORMS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
BASE      := $(shell cat tools/last-release)
# The packages with assembly.
KERNELS   := ./internal/compute/kernel ./internal/compute/vector ./internal/compute/attention ./internal/compute/conv
# The packages whose own goroutines share memory. The slowest come first, so that no core waits for them at the end.
CONCURRENT := ./internal/app/cli ./internal/app/supervisor ./internal/app/page ./cluster ./coordinator ./store ./tensor ./runview ./replica \
	./internal/network/wire ./internal/network/transport ./internal/network/discovery ./internal/network/liverun ./internal/network/mirror ./internal/compute/pool ./internal/worker ./internal/worker/reduce ./internal/tokenizer ./language \
	./internal/data ./internal/data/inputfile ./internal/data/imagefolder
# Tests that repeat a run many times, on paths that other tests take too. They are slow under the race detector, so only `race-all` has them.
SWEEPS     := TestWorkersThreadsAndKernelsDoNotChangeABit|TestAKilledLauncherResumesOnAnyNumberOfWorkers|TestAFailingProgramLeavesARunThatResumes

.PHONY: build examples test race race-all test-slow test-accuracy test-docs test-interop chaos test-machines test-avx512 test-arm64 test-portable simulate \
	lint lint-python cross dist test-dist apidiff check-generated check-all generate tidy bench clean

build: ## Build the commands into bin/
	CGO_ENABLED=0 go build -trimpath -o bin/ ./cmd/...

examples: ## Build the examples, which are a module of their own, into bin/
	CGO_ENABLED=0 go -C examples build -trimpath -o $(CURDIR)/bin/ ./...

# Many tests wait for a timeout, so more packages are tested at once than there are cores.
test: ## Run the tests, and those of the examples
	go test -p $$(($$(getconf _NPROCESSORS_ONLN) + 2)) ./...
	go -C examples test ./...

race race-all: export CGO_ENABLED = 1
race: ## Run the concurrent packages' tests under the race detector (needs a C compiler)
	go test -race -short -timeout 30m -skip '$(SWEEPS)' $(CONCURRENT)

race-all: ## Run all tests under the race detector
	go test -race -short -timeout 30m ./...
	go -C examples test -race -short -timeout 30m ./...

test-slow: ## Run the slow tests, the reference job among them (needs Debian's dataset-fashion-mnist and chromium, and tensorboard on PATH)
	go test -tags slow -run '^TestSlow' -count 1 -timeout 30m ./...

test-accuracy: ## Train examples/fashion-resnet.toml to its accuracy, which takes minutes (needs Debian's dataset-fashion-mnist)
	go test -tags slow -run '^TestAccuracy' -count 1 -timeout 40m -v ./internal/app/cli

test-docs: ## Run the commands and compile the Go code that the manual shows (needs Debian's dataset-fashion-mnist)
	go test -tags slow -run '^TestManual' -count 1 -timeout 30m ./internal/testing/manual

test-interop: ## Test tokenisers, checkpoints and exports against the real PyTorch, transformers and tokenizers (needs `.ci/install interop`)
	go test -tags slow -run '^TestInterop' -count 1 -timeout 30m ./internal/tokenizer ./internal/huggingface ./internal/app/cli

chaos: ## Train the reference jobs with a kill or freeze every second, on Linux; CHAOS_SEED=N repeats a choice of faults
	go test -tags slow -run '^TestChaos' -count 1 -timeout 30m -v ./internal/app/cli

test-machines: ## Test across network namespaces, under Slurm and against a Kubernetes API server, as root on Linux (needs `.ci/install all`)
	go test -tags testbeds -count 1 -timeout 30m ./testbeds ./deploy/...

test-avx512: ## Test the AVX-512 kernels, under an emulator where the CPU lacks them
	LOCKSTEP_KERNEL=avx512 CGO_ENABLED=0 go test -short -timeout 30m \
		$$(grep -qsw avx512f /proc/cpuinfo || echo -exec $(CURDIR)/testbeds/avx512-exec.sh) $(KERNELS)

test-arm64 test-portable: export CGO_ENABLED = 0
test-arm64: ## Check that arm64 gives the recorded bits and fuses no multiply-add, on x86 Linux (needs Debian's qemu-user)
	GOARCH=arm64 go test -exec qemu-aarch64 ./internal/testing/compat/bits
	go test -tags slow -run '^TestPortable/^arm64' -count 1 . ./internal/app/cli

test-portable: ## Check the kernels and the bits on arm64 and on other x86 CPUs, likewise
	GOARCH=arm64 go test -short -exec qemu-aarch64 $(KERNELS) ./internal/compute/detmath ./tensor ./nn ./summary ./internal/testing/compat/bits
	go test -short -exec 'qemu-x86_64 -cpu Haswell' $(KERNELS)
	go test -short -exec 'qemu-x86_64 -cpu Nehalem' $(KERNELS)
	GOAMD64=v3 go test -short $(KERNELS) ./internal/compute/detmath ./internal/testing/compat/bits
	LOCKSTEP_KERNEL=go go test -count 1 ./internal/testing/compat/bits
	go test -tags slow -run '^TestPortable' -count 1 -timeout 30m . ./internal/app/cli

simulate: ## Drive the state machines through 100,000 seeded runs with faults, and estimate large clusters
	go test -tags slow -run '^Test(Seeds|DivisionsSettle|Estimate)' -count 1 -timeout 60m -v ./internal/protocol/simulator -seeds 100000

lint: ## Run go vet and golangci-lint on every module
	lint=$$(go tool -modfile=tools/pinned/go.mod -n golangci-lint) && for module in $(MODULES); do \
		(cd $$module && go vet -tags slow,testbeds ./... && $$lint run --config $(CURDIR)/.golangci.yml ./...) || exit 1; \
	done

lint-python: ## Run ruff and mypy on the scripts
	ruff check --no-cache $(SCRIPTS)
	for folder in $(sort $(dir $(SCRIPTS))); do mypy --cache-dir /dev/null $$folder*.py || exit 1; done

# With -trimpath, `build`, `cross` and `dist` share their compiled packages.
cross: ## Compile and vet for every supported platform
	for platform in $(PLATFORMS); do \
		echo $$platform && CGO_ENABLED=0 GOOS=$${platform%/*} GOARCH=$${platform#*/} go vet -trimpath ./... || exit 1; \
	done

dist: ## Build the archives of the last commit into dist/; PLATFORMS=linux/amd64 builds only that one
	rm -rf dist
	go run ./tools/release dist $(PLATFORMS)

test-dist: ## Unpack this machine's archive from `dist`, train with it, and build the same bytes again, on Linux
	go test -tags slow -run '^TestDist' -count 1 -timeout 30m ./tools/release

apidiff: ## Fail if a public package breaks what it offered in the last release, or at the commit BASE
	tools/apidiff.sh $(BASE)

check-generated: ## Fail if `generate` or `tidy` changes a file
	tools/check-generated.sh

check-all: export CI = true
check-all: ## Run all that CI runs and every slower check, none of which may skip, on Debian as root
	.ci/install all
	.ci/run
	PATH=$$PATH:$$(.ci/install path) $(MAKE) -j1 check-generated build examples cross dist test-dist race-all \
		test-slow test-accuracy test-docs test-interop simulate chaos test-machines test-avx512 test-portable

generate: ## Regenerate the assembly and the gRPC code
	go generate ./...

tidy: ## Tidy every go.mod
	for module in $(MODULES) tools/pinned; do go -C $$module mod tidy || exit 1; done

bench: ## Compare with NumPy and PyTorch (needs micromamba); BENCHFLAGS=-help lists the options
	go run ./bench/compare $(BENCHFLAGS)

clean: ## Remove what `build` and `dist` made
	rm -rf bin dist
