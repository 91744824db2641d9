repos:
  - repo: https://HOST/OWNER/cudascope.git
    rev: COMMIT
    hooks:
      - id: cudascope
        args: [--baseline=cudascope-baseline.json, --fail-on=wrong]
