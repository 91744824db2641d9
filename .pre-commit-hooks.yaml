- id: cudascope
  name: cudascope
  description: Stop CUDA code that would give wrong results on another target.
  language: python
  entry: cudascope scan
  args: [--fail-on=wrong]
  # A hazard in one file can depend on a constant in another, so the whole project is scanned.
  pass_filenames: false
  require_serial: true
  files: (?i)(\.(cu|cuh|c|cc|cpp|cxx|h|hh|hpp|hxx|inl|inc|ipp|tpp|py|cmake|mk)|(^|/)(CMakeLists\.txt|(GNU)?Makefile|pyproject\.toml|[^/]*cudascope[^/]*))$
