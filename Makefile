# To test on other versions, set any of these. Another PYTHON or PINS needs a VENV of its own:
#   make pytest PYTHON=python3.14 VENV=.venv-3.14
#   make pytest PINS=lowest VENV=.venv-lowest
#   make pytest REDIS_SERVER=/usr/bin/valkey-server
PYTHON ?= python3
VENV := .venv
PINS := dev
REDIS_SERVER := redis-server
TESTS := --numprocesses 5 --dist worksteal

BIN := $(VENV)/bin
# Debian's names. Only the tests need them all; a persistent cluster needs redis-server alone.
SYSTEM_PACKAGES := redis-server iproute2 nftables openssl docker-compose systemd chromium git gcc libc6-dev spin postgresql curl
# The tests check the pages with this one script, from its makers' npm package.
AXE := https://registry.npmjs.org/axe-core/-/axe-core-4.14.1.tgz
AXE_SHA256 := 29348999450cdf2849a8e70b7912fc2da85a849da39c0d0d5394f51d4a9ed95c
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
# Debian 12 has Python 3.11.2, which needs one package more than later ones.
COMPILE := uv pip compile --quiet --no-header --no-annotate --python-version 3.11.2

.PHONY: demo test pytest test-by-server lint soak model bench lock bytecode system-packages

demo: $(VENV)/runtime
	$(BIN)/jobnet demo

test: lint pytest

# The tests and `jobnet up` start whichever redis-server comes first on PATH.
pytest: $(VENV)/$(PINS) system-packages $(VENV)/axe.min.js bytecode
	$(REDIS_SERVER) --version
	mkdir -p $(VENV)/broker && ln -sf "$$(command -v $(REDIS_SERVER))" $(VENV)/broker/redis-server
	PATH="$(abspath $(VENV)/broker):$$PATH" $(BIN)/pytest $(TESTS)

# The commands' tests once more, with every `jobnet` command going through `jobnet web`.
test-by-server: TESTS += --by-server $(addprefix tests/system/,commands schedules jobs planning)
test-by-server: pytest

lint: $(VENV)/$(PINS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

soak: $(VENV)/dev system-packages bytecode
	$(BIN)/python -m tests.system.faults.soak

model: $(VENV)/dev system-packages
	$(BIN)/python -m model

bench: $(VENV)/bench system-packages bytecode
	$(BIN)/python -m benchmarks

# Needs uv. Pins stay as they are unless pyproject.toml rules them out.
lock:
	$(COMPILE) pyproject.toml --group dev --group bench -o requirements/bench.txt
	$(COMPILE) pyproject.toml --group dev -c requirements/bench.txt -o requirements/dev.txt
	$(COMPILE) pyproject.toml -c requirements/bench.txt -o requirements/runtime.txt
	$(COMPILE) --group agent -c requirements/runtime.txt -o requirements/agent.txt
	$(COMPILE) pyproject.toml --resolution lowest-direct --no-deps | \
	  $(COMPILE) pyproject.toml --group dev -c - -o requirements/lowest.txt

# As an installed package has. Where Python may not write it, every process would compile the source anew.
bytecode:
	$(BIN)/python -m compileall -q core agent manager

system-packages:
	@test "$$(dpkg-query -W -f '$${db:Status-Status}\n' $(SYSTEM_PACKAGES) 2>&1 | sort -u)" = installed || { \
	  $(SUDO) apt-get update -qq && \
	  $(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $(SYSTEM_PACKAGES); }

$(VENV)/axe.min.js: Makefile | $(VENV)/$(PINS) system-packages
	curl --silent --show-error --fail --location --retry 3 $(AXE) | tar -xzO package/axe.min.js > $@.new
	echo "$(AXE_SHA256) $@.new" | sha256sum --check --quiet
	mv $@.new $@

$(addprefix $(VENV)/,runtime dev bench lowest): $(VENV)/%: requirements/%.txt pyproject.toml agent/jobnet_agent/keeper/quick_spawn.c
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --requirement $< --editable .
	touch $@
