.PHONY: fit measure

fit: $(DEV_INSTALLED) ## Refit the rates, and the figures in docs/estimate.md
	$(BIN)/python -m benchmarks.calibration.fit

measure: $(INSTALLED) ## Rebuild the tables that `make fit` reads, from CORPUS=FOLDER
	$(BIN)/python -m benchmarks.calibration.measure "$(CORPUS)"
