# Every target sets up the environment that it needs, under $(VENV).
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := -m pip install --quiet --disable-pip-version-check
# The arguments with which pip installs PyTorch. Add an --index-url to choose a build without CUDA.
TORCH ?= torch==2.13.0
# Numba checks array bounds only on request, and the kernels compiled that way need a separate cache.
PYTEST := NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR="$(abspath $(VENV))/numba-checked" $(BIN)/python -m pytest -n 2
# Timings use a separate environment, because spaCy imports PyTorch whenever it is installed.
TIMED := $(VENV)/timed
# The benchmarks import nlpstruct.tasks, which mypy finds only in a copy that is laid out as it is installed.
AS_INSTALLED := $(VENV)/as-installed
EWT := build/ewt
TEACHER ?= en-large
MORE := masc-roles frame-examples atis eslspok
ON_EWT := tagging,chunking,parsing,srl --train $(EWT)/train.conllu --train $(EWT)/train-quotations.conllu \
	--dev $(EWT)/dev.conllu --rolesets $(EWT)/rolesets.json --decoder eisner --tokeniser rules

.PHONY: demo test test-all lint docs model model-standard model-large model-accurate bench benchmark experiments clean

demo: $(VENV)/.installed
	$(BIN)/nlpstruct tag examples/story.txt --to pretty

# Skips the slow tests and those that need PyTorch. ARGS goes to pytest, as in: make test ARGS=tests/formats
test: $(VENV)/.dev
	$(PYTEST) --quick $(ARGS)

# Compiled kernels and worker processes are not traced, so they count as missed. COVERAGE= turns the report off.
COVERAGE ?= --cov=nlpstruct --cov=tasks --cov=corpora --cov-report=term:skip-covered
test-all: $(VENV)/.torch
	$(PYTEST) $(COVERAGE) $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict nlpstruct tasks corpora
	$(BIN)/lint-imports --no-cache
	rm -rf $(AS_INSTALLED) && mkdir $(AS_INSTALLED)
	cp -R nlpstruct benchmarks pyproject.toml $(AS_INSTALLED) && cp -R tasks corpora $(AS_INSTALLED)/nlpstruct
	cd $(AS_INSTALLED) && "$(abspath $(BIN))/mypy" --strict --follow-imports silent --cache-dir ../mypy benchmarks

# Any warning, such as a broken link, is an error. Open build/site/index.html, or run `mkdocs serve`.
docs: $(VENV)/.dev
	$(BIN)/mkdocs build --no-directory-urls

# These need corpora: see docs/corpora.md. TEXT is a folder of text for the teacher to label, and
# FAST=--bfloat16 halves the time on a processor that has bfloat16.
NEEDS_TEXT = $(if $(TEXT),,$(error name a folder of .txt files, as in: make $(MAKECMDGOALS) TEXT=folder))
# The held-out files are built first, so that their text is not labelled.
LABEL = for name in ewt masc-roles frame-examples uner gum litbank gap; do \
	$(BIN)/nlpstruct corpus build $$name -o $(EWT) || exit; done; \
	$(BIN)/nlpstruct corpus build open-text --text "$(TEXT)" --teacher $(TEACHER) --words 4000000 --jobs 2 -o $(EWT)
PARTS = $$(ls $(EWT)/open-text/*.conllu | head -n $(1))
WITH_NAMES := tagging,ner,chunking,parsing,srl --train $(EWT)/uner-train.conllu \
	--train $(EWT)/train-quotations.conllu --dev $(EWT)/uner-dev.conllu --rolesets $(EWT)/rolesets.json --decoder eisner
COREFERENCE := coref --copy tagging,ner,chunking,parsing,srl --dev $(EWT)/gum-dev.conllu \
	--dev $(EWT)/litbank-dev.conllu --train $(EWT)/gum-train.conllu $(EWT)/litbank-train.conllu $(EWT)/gap-train.conllu

# Training holds its data in memory, so en-fast learns from the first 48 files of labels.
# EWT is given four times, or they would outweigh it.
model: $(VENV)/.dev
	$(NEEDS_TEXT)
	$(LABEL)
	$(BIN)/nlpstruct corpus build clusters -o $(EWT)
	$(BIN)/nlpstruct train $(WITH_NAMES) $(EWT)/uner-train.conllu $(EWT)/uner-train.conllu $(EWT)/uner-train.conllu \
		$(EWT)/gum-train.conllu $(EWT)/masc-roles.conllu $(call PARTS,48) \
		--tokeniser rules --clusters $(EWT)/clusters.txt \
		--candidates shortlist --batch 4 --epochs 3 --folds 2 --prune 0.3 -o build/en-fast-1.model
	$(BIN)/nlpstruct train $(COREFERENCE) $(call PARTS,4) --base build/en-fast-1.model --epochs 3 --batch 8 \
		--prune 0.6 -o nlpstruct/pretrained/en-fast.model

GOLD := uner-train uner-train uner-train train-quotations train-quotations masc-roles gum-train frame-examples
model-standard: $(VENV)/.torch
	$(NEEDS_TEXT)
	$(LABEL)
	$(BIN)/nlpstruct distill --teacher $(TEACHER) --init en-standard --tasks ner,chunking,srl \
		--labels $(EWT)/open-text $(GOLD:%=--train $(EWT)/%.conllu) --dev $(EWT)/uner-dev.conllu \
		--epochs 3 $(FAST) -o build/en-standard-1.model
	$(BIN)/nlpstruct train $(COREFERENCE) $(call PARTS,10) --init build/en-standard-1.model --epochs 4 \
		-o nlpstruct/pretrained/en-standard.model

# Splits the sentences of a CoNLL-U file into a random share, and the others.
SAMPLE = awk -v RS= -v ORS='\n\n' 'BEGIN { srand(1) } { print > (rand() < $(2) ? some : other) }' \
	some=$(EWT)/some-$(1).conllu other=$(EWT)/other-$(1).conllu $(EWT)/$(1).conllu

model-large: $(VENV)/.torch
	for name in ewt $(MORE) uner gum litbank gap; do $(BIN)/nlpstruct corpus build $$name -o $(EWT) || exit; done
	$(call SAMPLE,frame-examples,0.5)
	$(call SAMPLE,atis,0.15)
	$(BIN)/nlpstruct train $(ON_EWT) --auxiliary $(EWT)/masc-roles.conllu --auxiliary $(EWT)/eslspok.conllu \
		--auxiliary $(EWT)/some-frame-examples.conllu --auxiliary $(EWT)/some-atis.conllu \
		--encoder FacebookAI/roberta-large --adapter 32 --layers 18 --frozen-layers 6 \
		--learning-rate 6e-4 --epochs 3 $(FAST) -o build/en-large-1.model
	$(BIN)/nlpstruct train $(WITH_NAMES) --init build/en-large-1.model \
		--auxiliary $(EWT)/gum-train.conllu --auxiliary $(EWT)/other-frame-examples.conllu \
		--learning-rate 3e-4 --epochs 1 $(FAST) -o build/en-large-2.model
	$(BIN)/nlpstruct train $(COREFERENCE) --init build/en-large-2.model --epochs 12 \
		-o nlpstruct/pretrained/en-large.model

model-accurate: $(VENV)/.torch
	$(NEEDS_TEXT)
	$(LABEL)
	$(BIN)/nlpstruct train $(WITH_NAMES) --tokeniser rules --auxiliary $(EWT)/open-text \
		--auxiliary $(EWT)/masc-roles.conllu --auxiliary $(EWT)/frame-examples.conllu \
		--auxiliary $(EWT)/gum-train.conllu --encoder sentence-transformers/all-MiniLM-L6-v2 --dropout 0 \
		--epochs 3 $(FAST) -o build/en-accurate-1.model
	$(BIN)/nlpstruct train $(COREFERENCE) $(call PARTS,2) --init build/en-accurate-1.model --epochs 5 \
		-o nlpstruct/pretrained/en-accurate.model

# As in: make bench BENCH="--quick raw chunking"
bench: $(TIMED)/.bench
	$(TIMED)/bin/python benchmarks/speed.py $(BENCH)

benchmark: $(VENV)/.torch
	$(BIN)/python benchmarks/accuracy.py
	$(BIN)/python benchmarks/plain_sentences.py
	$(BIN)/python benchmarks/large_model.py
	$(BIN)/python benchmarks/annotation.py
	$(BIN)/python benchmarks/confidence.py
	$(BIN)/python benchmarks/events.py
	$(BIN)/python benchmarks/adaptation.py
	$(BIN)/python benchmarks/layers.py
	$(BIN)/python benchmarks/server.py
	$(BIN)/python benchmarks/treebanks.py
	$(BIN)/python benchmarks/records.py selection default speed
	$(MAKE) bench
	$(TIMED)/bin/python benchmarks/estimators.py
	$(BIN)/python benchmarks/tables.py

experiments: $(VENV)/.torch
	$(BIN)/python benchmarks/experiments.py
	$(BIN)/python benchmarks/records.py models
	$(BIN)/python benchmarks/tables.py

clean:
	rm -rf $(VENV) build dist *.egg-info

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python $(INSTALL) --editable .
	touch $@

$(VENV)/.dev: $(VENV)/.installed
	$(BIN)/python $(INSTALL) --editable ".[dev]"
	touch $@

$(VENV)/.torch: $(VENV)/.dev
	@echo "Installing PyTorch. Its default build for Linux includes CUDA, and is a download of several GB."
	$(BIN)/python $(INSTALL) $(TORCH)
	$(BIN)/python $(INSTALL) --editable ".[bench,encoder-training]" pytorch-crf torch-struct
	touch $@

$(TIMED)/.bench: pyproject.toml
	$(PYTHON) -m venv $(TIMED)
	$(TIMED)/bin/python $(INSTALL) --editable ".[bench]"
	touch $@
