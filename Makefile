PYTHON ?= python3
BIN := .venv/bin
# Debian's names. Only the tests need them all; a persistent cluster needs redis-server alone.
SYSTEM_PACKAGES := redis-server iproute2 nftables openssl docker-compose systemd chromium git
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
# Debian 12 has Python 3.11.2, which needs one package more than later ones.
COMPILE := uv pip compile --quiet --no-header --no-annotate --python-version 3.11.2

.PHONY: demo test lint soak bench lock bytecode system-packages

demo: .venv/runtime
	$(BIN)/jobnet demo

test: lint system-packages bytecode
	$(BIN)/pytest --numprocesses 5 --dist worksteal

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

soak: .venv/dev system-packages bytecode
	$(BIN)/python -m tests.system.faults.soak

bench: .venv/bench system-packages bytecode
	$(BIN)/python -m benchmarks

# Needs uv. Pins stay as they are unless pyproject.toml rules them out.
lock:
	$(COMPILE) pyproject.toml --group dev --group bench -o requirements/bench.txt
	$(COMPILE) pyproject.toml --group dev -c requirements/bench.txt -o requirements/dev.txt
	$(COMPILE) pyproject.toml -c requirements/bench.txt -o requirements/runtime.txt
	$(COMPILE) --group agent -c requirements/runtime.txt -o requirements/agent.txt

# As an installed package has. Where Python may not write it, every process would compile the source anew.
bytecode:
	$(PYTHON) -m compileall -q core agent manager

system-packages:
	@test "$$(dpkg-query -W -f '$${db:Status-Status}\n' $(SYSTEM_PACKAGES) 2>&1 | sort -u)" = installed || { \
	  $(SUDO) apt-get update -qq && \
	  $(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $(SYSTEM_PACKAGES); }

.venv/runtime .venv/dev .venv/bench: .venv/%: requirements/%.txt pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement $< --editable .
	touch $@
