# A thin front for nox, which comes with cohortlab.
NOX ?= nox

.PHONY: help demo canary weekly

help:
	@echo "make demo     rehearse the newest cohort's matrix: no key, no spend"
	@echo "make canary   prove the graders; takes SUITE=, EVAL= and COHORT="
	@echo "make weekly   run the weekly job once; REHEARSE=1 needs no key"
	@echo "nox --list    every session, with one for each cohort"

demo:
	@$(NOX) -s demo

weekly:
	@$(NOX) -s weekly -- $(if $(REHEARSE),--rehearse)

canary:
	@$(NOX) -s canary -- $(if $(SUITE),--suite "$$SUITE") $(if $(EVAL),--eval "$$EVAL") $(if $(COHORT),--cohort "$$COHORT")
