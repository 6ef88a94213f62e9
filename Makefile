# Everything is installed into .venv and .tools, which git ignores.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
PIP := "$(BIN)/python" -m pip --quiet --disable-pip-version-check
# Compiling all the AWS bindings takes a minute. Python caches the few that a run imports.
INSTALL := $(PIP) install --no-compile --constraint constraints.txt
# An apply pauses between its polls, so with fewer workers two cores are at times idle.
WORKERS ?= 5
unexport PYTHONDONTWRITEBYTECODE

export PATH := $(BIN):$(CURDIR)/.tools/node/bin:$(PATH)
export AWS_EC2_METADATA_DISABLED := true
export CHECKPOINT_DISABLE := 1

.PHONY: synth test test-pods check-charts quick lint bench bench-pods snapshots docs docs-serve node test-tools programs pod-tools
ifndef INSTALLING
.NOTPARALLEL:
endif

synth: node  ## Write app.py's output to cdktf.out and cdk8s.out.
	"$(BIN)/kubesynth" synth

test: test-tools lint  ## Every check that needs no root.
	"$(BIN)/kubesynth" synth --check
	"$(BIN)/pytest" --numprocesses=$(WORKERS) --dist=loadfile --no-loadscope-reorder

test-pods: pod-tools  ## Waits and maintenance on a real node. It needs root and Debian 12.
	"$(BIN)/python" -m tests.rig.pods pytest tests/pods

check-charts: .venv/.dev node  ## Try the real charts on an API server. CHARTS=folder replaces their repositories.
	"$(BIN)/python" tools/install.py awscli clis etcd kubernetes-1.34 providers
	"$(BIN)/python" -m tools.check_charts $(if $(CHARTS),--charts "$(CHARTS)")

quick: .venv/.dev node  ## Unit and snapshot tests, but for two that synthesize 400 projects for `diff`.
	"$(BIN)/pytest" --numprocesses=2 --dist=loadfile tests/unit tests/snapshots \
		--ignore=tests/unit/changes/test_option_walk.py --ignore=tests/unit/changes/test_pairs.py

lint: .venv/.dev
	"$(BIN)/ruff" check
	"$(BIN)/ruff" format --check
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

snapshots: .venv/.dev synth  ## Rewrite all generated files, after a change that you meant.
	"$(BIN)/python" tools/option_reference.py
	"$(BIN)/pytest" --snapshot-update tests/snapshots

docs: .venv/.dev  ## Build the manual into site/.
	"$(BIN)/mkdocs" build

docs-serve: .venv/.dev
	"$(BIN)/mkdocs" serve

bench: .venv/.dev node
	"$(BIN)/python" tools/install.py clis etcd kubernetes-1.34
	"$(BIN)/python" -m benchmarks.synth
	"$(BIN)/python" -m benchmarks.commands
	"$(BIN)/python" -m benchmarks.pull_request
	"$(BIN)/python" -m benchmarks.deps
	"$(BIN)/python" -m benchmarks.maintenance
	"$(BIN)/python" -m benchmarks.plan

bench-pods: pod-tools
	"$(BIN)/python" -m tests.rig.pods benchmarks.waits

pod-tools: .venv/.dev node
	"$(BIN)/python" tools/install.py busybox etcd kubernetes-1.34 coredns pods-debian mysql mariadb-plugins \
		pgbouncer clis providers awscli

node: .venv/.runtime
	"$(BIN)/python" tools/install.py node

# Side by side, since each download leaves a core idle.
test-tools: .venv/.runtime
	$(MAKE) --no-print-directory --jobs=4 INSTALLING=1 .venv/.dev .venv/.compiled .tools/wheels/.installed programs

programs: .venv/.runtime
	"$(BIN)/python" tools/install.py

.venv/.runtime: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "kubesynth needs Python 3.11 or newer: make PYTHON=python3.11")'
	test -x .venv/bin/pip || $(PYTHON) -m venv .venv
	$(INSTALL) --editable . py-rattler
	touch $@

.venv/.dev: .venv/.runtime
	$(INSTALL) --editable '.[dev]'
	touch $@

# One test imports them all.
.venv/.compiled: .venv/.runtime
	"$(BIN)/python" -m compileall -q .venv/lib/python*/site-packages/cdktf_cdktf_provider_aws
	touch $@

# The packaging tests install from here, so that they reach no registry.
.tools/wheels/.installed: .venv/.runtime
	$(PIP) download --constraint constraints.txt --dest .tools/wheels . hatchling
	touch $@
