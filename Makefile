# `build`, `test`, `lint` and `generate` need only Go. .ci/run installs what the other targets need.

MODULES    = $(patsubst %/go.mod,%,$(shell find . -name go.mod -not -path './tools/*'))
SCRIPTS    = $(shell find . -name '*.py' -not -path './.*')
PLATFORMS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64

.PHONY: build examples test race test-slow test-docs chaos test-machines test-avx512 test-portable simulate lint lint-python cross dist test-dist apidiff generate tidy bench clean

build: ## Build the commands into bin/
	CGO_ENABLED=0 go build -trimpath -o bin/ ./cmd/...

examples: ## Build the examples, which are a module of their own, into bin/
	CGO_ENABLED=0 go -C examples build -trimpath -o $(CURDIR)/bin/ ./...

test: ## Run the tests, and those of the examples
	go test ./...
	go -C examples test ./...

race: ## Run the tests under the race detector (needs a C compiler)
	go test -race -short -timeout 30m ./...
	go -C examples test -race -short -timeout 30m ./...

test-slow: ## Run the slow tests, the reference job among them (needs Debian's dataset-fashion-mnist and chromium, and tensorboard on PATH)
	go test -tags slow -run '^TestSlow' -count 1 -timeout 30m ./...

test-docs: ## Run the commands and compile the Go code that the manual shows (needs Debian's dataset-fashion-mnist)
	go test -tags slow -run '^TestManual' -count 1 -timeout 30m ./internal/manual

chaos: ## Train the reference job with a kill or freeze every second, on Linux; CHAOS_SEED=N repeats a choice of faults
	go test -tags slow -run '^TestChaos' -count 1 -timeout 30m -v ./internal/cli

test-machines: ## Test across network namespaces, under Slurm and against a Kubernetes API server, as root on Linux (needs what .ci/run installs)
	go test -tags testbeds -count 1 -timeout 30m ./testbeds ./deploy/...

test-avx512: ## Test the AVX-512 kernels, under an emulator where the CPU lacks them
	LOCKSTEP_KERNEL=avx512 CGO_ENABLED=0 go test -short -timeout 30m \
		$$(grep -qsw avx512f /proc/cpuinfo || echo -exec $(CURDIR)/testbeds/avx512-exec.sh) ./internal/kernel

test-portable: export CGO_ENABLED = 0
test-portable: ## Check that arm64 and other x86 CPUs give the same bits, on x86 Linux (needs Debian's qemu-user)
	GOARCH=arm64 go test -trimpath -short -exec qemu-aarch64 ./internal/kernel ./internal/detmath ./tensor ./nn ./summary
	go test -short -exec 'qemu-x86_64 -cpu Haswell' ./internal/kernel
	go test -short -exec 'qemu-x86_64 -cpu Nehalem' ./internal/kernel
	GOAMD64=v3 go test -short ./internal/kernel ./internal/detmath
	go test -tags slow -run '^TestPortable' -count 1 . ./internal/cli

simulate: ## Drive the planner through 100,000 seeded runs with faults
	go test -run '^TestSeeds' -count 1 -timeout 30m -v ./internal/planner/simulator -seeds 100000

lint: ## Run go vet and golangci-lint on every module
	lint=$$(go tool -modfile=tools/go.mod -n golangci-lint) && for module in $(MODULES); do \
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
	go run ./internal/dist dist $(PLATFORMS)

test-dist: ## Unpack this machine's archive from `dist`, train with it, and build the same bytes again, on Linux
	go test -tags slow -run '^TestDist' -count 1 -timeout 30m ./internal/dist

apidiff: ## Fail if a public package breaks what it offered at the commit BASE
	tools/apidiff.sh $(BASE)

generate: ## Regenerate the assembly and the gRPC code
	go generate ./...

tidy: ## Tidy every go.mod
	for module in $(MODULES) tools; do go -C $$module mod tidy || exit 1; done

bench: ## Compare with NumPy and PyTorch (needs micromamba); BENCHFLAGS=-help lists the options
	go run ./bench/compare $(BENCHFLAGS)

clean: ## Remove what `build` and `dist` made
	rm -rf bin dist
