.PHONY: bench

bench: $(INSTALLED) ## Measure speed and memory on CORPUS="FOLDER ..."; WRITE=1 updates the docs
	$(BIN)/python benchmarks/speed.py $(CORPUS) $(if $(ROUNDS),--rounds $(ROUNDS)) $(if $(WRITE),--write docs/performance.md)
