.PHONY: reports picture

reports: $(INSTALLED) ## Regenerate reports/ from the demo project
	$(BIN)/python mk/reports.py reports

picture: reports $(DEV_INSTALLED) ## Retake the README's picture of the report; needs Chromium
	$(BIN)/python mk/picture.py reports/report.html docs/images/report.png
