# Every target sets up what it needs inside the checkout, without root.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(CURDIR)/.tools/sandbox/bin:$(CURDIR)/.tools/node/bin:$(PATH):$(CURDIR)/.tools/browser/bin
BROWSER_NEEDED := $(if $(shell command -v chromium),,.tools/browser/.installed)
# Without bytecode, each command that a test starts compiles Burden again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint setup lock docs picture

demo: .venv/.installed .tools/sandbox/.installed
	@.venv/bin/burden skill run examples/csv-profiler

test: export PATH := $(CURDIR)/.tools/hosts/node_modules/.bin:$(PATH)
test: setup
	.venv/bin/pytest -q -n auto --dist worksteal $(ARGS)

lint: .venv/.installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

setup: .venv/.installed .tools/python/.installed .tools/sandbox/.installed .tools/hosts/.installed $(BROWSER_NEEDED)
setup: .tools/compilers/.installed .tools/vitest/.installed

docs: .venv/.installed
	.venv/bin/python tools/rule_reference.py > docs/reference/rules.md

picture: .venv/.installed $(BROWSER_NEEDED)
	.venv/bin/python tools/screenshot.py docs/images/report.png

# Keeps the present pins; ARGS=--upgrade moves them.
lock:
	uv pip compile -q --universal --python-version 3.11 --generate-hashes --no-header \
		--all-extras --group dev pyproject.toml -o requirements.lock $(ARGS)

.venv/.installed: requirements.lock
	$(PYTHON) -m venv .venv
	.venv/bin/pip install -q --require-hashes --no-deps -r requirements.lock
	.venv/bin/pip install -q --no-deps --no-build-isolation -e .
	@touch $@

# Claude Code and OpenCode put their programs in place with an install script.
.tools/hosts/.installed: tools/hosts/package-lock.json | .tools/node/.installed
	mkdir -p .tools/hosts && cp tools/hosts/package*.json .tools/hosts
	cd .tools/hosts && npm ci --silent --ignore-scripts=false
	@touch $@

.tools/vitest/.installed: tools/vitest/package-lock.json | .tools/node/.installed
	mkdir -p .tools/vitest && cp tools/vitest/package*.json .tools/vitest
	cd .tools/vitest && npm ci --silent
	@touch $@

.tools/browser/.installed: tools/install_browser.py | .venv/.installed
	.venv/bin/python tools/install_browser.py .tools/browser
	@touch $@

.tools/%/.installed: tools/install_programs.py | .venv/.installed
	.venv/bin/python tools/install_programs.py $* .tools/$*
	@touch $@
