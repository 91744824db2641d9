- id: cudascope
  name: cudascope
  description: Stop CUDA code that would give wrong results on another target.
  language: python
  entry: cudascope scan --format=concise
  args: [--fail-on=wrong]
  # A hazard in one file can depend on a constant in another, so the whole project is scanned.
  pass_filenames: false
  require_serial: true
  files: |
    (?xi)
    \.(
        cu|cuh|hip|cuhpp|cuinl|cuda|cuf|f|for|ftn|f77|f90|f95|f03|f08|f18|fpp|ptx|jl|rs|py|pyx|pxd|pxi|ipynb|cmake|mk|mak|rsp
        |c|cc|cpp|cxx|c\+\+|h|hh|hpp|hxx|h\+\+|inl|inc|ipp|tpp|tcc|txx|icc|def
    )$
    |\.(cu|cuh)\.\w+$
    |\.(in|j2|jinja2?|mako|tmpl|tpl|template)$
    |(^|/)(
        CMakeLists\.txt|GNUmakefile|Makefile(\.[^/]*)?|compile_commands\.json
        |\.gitignore|\.gitmodules|pyproject\.toml|setup\.cfg|Pipfile
        |[^/]*requirements/?[^/]*\.txt|[^/]*environment[^/]*\.ya?ml
        |[^/]*cudascope[^/]*|[^/]*baseline[^/]*\.json
    )$
