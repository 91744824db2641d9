cudascope:
  image: python:3.12
  variables:
    CUDASCOPE_SOURCE: git+https://HOST/OWNER/cudascope.git@COMMIT
  script:
    - pip install "$CUDASCOPE_SOURCE"
    - cudascope scan --baseline cudascope-baseline.json --fail-on wrong
      --format gitlab -o gl-code-quality-report.json
  artifacts:
    when: always
    reports:
      codequality: gl-code-quality-report.json
