# The first Python on the path that is new enough.
PYTHON ?= $(shell for name in python3 python3.11 python3.12 python3.13 python3.14; do \
	$$name -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$name && break; done)
BIN := .venv/bin
INSTALLED := .venv/.installed
# Each process has a PostgreSQL and a Redis of its own.
PARALLEL := -n auto --maxprocesses 4 --dist loadfile
QUICK := not slow and not faults and not clis and not compat and not install and not upgrade

.PHONY: demo run test test-slow test-faults bench test-clis test-compat test-install test-upgrade test-newest lint install lock

demo: $(INSTALLED)
	@exec $(BIN)/paperclip demo $(ARGS)

run: $(INSTALLED)
	@exec $(BIN)/paperclip up $(ARGS)

test: $(INSTALLED)
	$(BIN)/pytest $(PARALLEL) -m "$(QUICK)" $(ARGS)

test-slow: $(INSTALLED)
	$(BIN)/pytest $(PARALLEL) -m slow $(ARGS)

# Linux only. It prints the recovery times in docs/guarantees.md.
test-faults: $(INSTALLED)
	$(BIN)/pytest tests/faults $(ARGS)

# Linux only. Needs unshare, ip, setpriv, git, openssl and bubblewrap; it downloads Node.js and the CLIs once.
test-clis: $(INSTALLED)
	$(BIN)/python -m tests.adapters.real $(ARGS)

# The Node Paperclip's own clients, against us. It downloads them once (1.6 GB), unless PAPERCLIP_REFERENCE_DIR has them.
test-compat: $(INSTALLED)
	reference=$$($(BIN)/python -c 'from tests.compat.install import reference_dir; print(reference_dir())') && \
		$(BIN)/python -m tests.compat.install && PAPERCLIP_REFERENCE_DIR="$$reference" $(BIN)/pytest tests/compat $(ARGS)

# Needs git and the network. Run as root, it installs both as root and as an ordinary user.
test-install: $(INSTALLED)
	$(BIN)/pytest $(PARALLEL) --dist loadgroup tests/install $(ARGS)

# Needs git with the whole history, curl and jq. It installs each release in the cache once.
test-upgrade: $(INSTALLED)
	$(BIN)/pytest tests/upgrade $(ARGS)

# The quick tests on the newest Python and Django that we allow, at the pins in tests/newest. It downloads them once.
test-newest: $(INSTALLED)
	newest=$$($(BIN)/python -m tests.newest.install) && "$$newest/bin/pytest" $(PARALLEL) -m "$(QUICK)" $(ARGS)

# Timings need a quiet machine, so CI leaves these out.
bench: $(INSTALLED)
	$(BIN)/pytest -q -s tests/benchmarks/bench_*.py $(ARGS)

# The drift check runs on a scratch database, never on yours.
lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT && \
		DATABASE_URL= REDIS_URL= PAPERCLIP_DATA_DIR="$$scratch" $(BIN)/python manage.py makemigrations --check --dry-run

install: $(INSTALLED)

# An existing .venv is only brought up to the lock file.
$(INSTALLED): requirements.txt
	@test -x $(BIN)/pip || $(or $(PYTHON),sh -c 'echo "Paperclip needs Python 3.11 or newer." >&2; exit 1') -m venv .venv
	@echo "Installing Python packages in .venv..."
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps -r requirements.txt
	@test -x $(BIN)/paperclip || $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps -e .
	@touch $@

# Needs uv. In requirements.txt, Django is held at its long-term release. ARGS=--upgrade moves the other pins.
lock:
	echo 'django==5.2.*' | uv pip compile pyproject.toml --extra dev --constraints - --universal \
		--python-version 3.11 --no-annotate --custom-compile-command "make lock" --quiet -o requirements.txt $(ARGS)
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.15 \
		--no-annotate --custom-compile-command "make lock" --quiet -o tests/newest/requirements.txt $(ARGS)
