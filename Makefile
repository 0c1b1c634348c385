PYTHON ?= python3
BIN = .venv/bin

.PHONY: run test lint reference

run: .venv/installed-run
	$(BIN)/python run_bench.py --dataset ml-100k

test: .venv/installed-test
	$(BIN)/python -m pytest -q -n 2

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Each job installs the extras that it needs.
.venv/installed-run: EXTRAS = lightfm
.venv/installed-test: EXTRAS = all test
.venv/installed-lint: EXTRAS = all lint
.venv/installed: EXTRAS = all
.venv/installed .venv/installed-run .venv/installed-test .venv/installed-lint: setup.cfg constraints.txt install.py
	@$(PYTHON) install.py $(EXTRAS)
	@touch $@

REFERENCE = $(BIN)/recgrid --dataset ml-100k --out results/reference/ml-100k

reference: .venv/installed
	rm -rf results/reference
	$(REFERENCE)
	$(REFERENCE)-all --no-charts --adapter all
	$(REFERENCE)-tuned --no-charts --adapter usercf --adapter itemcf --adapter surprise-svd
	$(REFERENCE)-tuned --no-charts --adapter usercf --adapter itemcf --adapter surprise-svd --tune 20
	$(REFERENCE)-cold-items --no-charts --split cold-items \
		$(addprefix --adapter ,tfidf cbrs:loss=softmax ichm lightfm surprise-baseline knn random)
	$(REFERENCE)-cold-users --no-charts --split cold-users \
		$(addprefix --adapter ,demographic demographic:by=region lightfm popularity random)
	$(REFERENCE)-blend --no-charts --config docs/examples/blend.toml
	$(BIN)/recgrid reproduce ratings --no-charts --out results/reference/ratings
	$(BIN)/recgrid reproduce topn --no-charts --out results/reference/topn
	$(foreach study,next-item graph baskets,$(BIN)/recgrid reproduce $(study) --no-charts --out results/reference/$(study) &&) true
