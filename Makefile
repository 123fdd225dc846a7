# A thin front for nox. Every target sets up what it needs from a bare clone.
PYTHON ?= python3
NOX = .venv/bin/nox

.PHONY: help setup demo test lint canary weekly bench

help:
	@echo "make demo     rehearse the starter suite: no key, no spend"
	@echo "make canary   prove the graders; takes SUITE=, EVAL= and COHORT="
	@echo "make weekly   run the weekly job once; REHEARSE=1 needs no key"
	@echo "make test     run the tests"
	@echo "make bench    measure speed, beside Harbor; takes PARTS="
	@echo "make lint     run ruff and the type checker"
	@echo "make setup    only make .venv, which holds nox and cohortlab"

setup:
	@$(PYTHON) scripts/bootstrap.py

demo: setup
	@$(NOX) -s demo

test lint: setup
	@$(NOX) -s $@

canary: setup
	@$(NOX) -s canary -- $(if $(SUITE),--suite "$$SUITE") $(if $(EVAL),--eval "$$EVAL") $(if $(COHORT),--cohort "$$COHORT")

weekly: setup
	@$(NOX) -s weekly -- $(if $(REHEARSE),--rehearse)

bench: setup
	@$(NOX) -s bench -- $(PARTS)
