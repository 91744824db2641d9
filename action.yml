name: cudascope
description: Find what will break when CUDA code moves to HIP, SYCL, Metal and other targets.
branding:
  icon: cpu
  color: green

inputs:
  path:
    description: The folder or file to scan.
    default: .
  target:
    description: Targets, such as `hip,metal`. By default the config's, else hip, sycl and metal.
    default: ""
  fail-on:
    description: Fail on this effect or a worse one (wrong, blocked, slow, manual), or `never`.
    default: ""
  min-confidence:
    description: The lowest confidence to report (low, medium, high).
    default: ""
  baseline:
    description: A baseline file. Only findings that aren't in it are reported.
    default: ""
  config:
    description: A config file, if it isn't the nearest cudascope.toml or pyproject.toml.
    default: ""
  args:
    description: More arguments for `cudascope scan`, one to a line. No shell reads them.
    default: ""
  upload-sarif:
    description: >-
      `true` uploads to code scanning. That needs `security-events: write` and, in a private
      repository, `actions: read`.
    default: "false"
  category:
    description: The code-scanning category. Give each job of a matrix its own.
    default: cudascope

outputs:
  sarif-file:
    description: The path of the SARIF file.
    value: ${{ steps.scan.outputs.sarif-file }}

# Inputs reach the scripts through the environment alone, so they never become shell code.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v7
      with:
        python-version: "3.12"
        update-environment: false

    - name: Install cudascope
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      # -I keeps the scanned repository's own venv.py or pip.py from being run.
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/cudascope"
        bin=$RUNNER_TEMP/cudascope/bin
        [ -d "$bin" ] || bin=$RUNNER_TEMP/cudascope/Scripts
        "$bin/python" -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"

    - id: scan
      name: Scan
      shell: bash
      env:
        SCAN_PATH: ${{ inputs.path }}
        TARGET: ${{ inputs.target }}
        FAIL_ON: ${{ inputs.fail-on }}
        MIN_CONFIDENCE: ${{ inputs.min-confidence }}
        BASELINE: ${{ inputs.baseline }}
        CONFIG: ${{ inputs.config }}
        ARGS: ${{ inputs.args }}
      run: |
        bin=$RUNNER_TEMP/cudascope/bin
        [ -d "$bin" ] || bin=$RUNNER_TEMP/cudascope/Scripts
        out=$(mktemp -d "$RUNNER_TEMP/cudascope.XXXXXX")
        flags=(--format=github "--sarif-file=$out/cudascope.sarif" "--summary-file=$out/summary.md")
        [ -z "$TARGET" ] || flags+=("--target=$TARGET")
        [ -z "$FAIL_ON" ] || flags+=("--fail-on=$FAIL_ON")
        [ -z "$MIN_CONFIDENCE" ] || flags+=("--min-confidence=$MIN_CONFIDENCE")
        [ -z "$BASELINE" ] || flags+=("--baseline=$BASELINE")
        [ -z "$CONFIG" ] || flags+=("--config=$CONFIG")
        while read -r argument; do
          [ -z "$argument" ] || flags+=("$argument")
        done <<<"$ARGS"

        status=0
        "$bin/cudascope" scan "${flags[@]}" -- "${SCAN_PATH:-.}" || status=$?
        [ ! -f "$out/summary.md" ] || cat "$out/summary.md" >>"$GITHUB_STEP_SUMMARY"
        [ ! -f "$out/cudascope.sarif" ] || echo "sarif-file=$out/cudascope.sarif" >>"$GITHUB_OUTPUT"
        exit "$status"

    - name: Upload to code scanning
      if: ${{ !cancelled() && inputs.upload-sarif == 'true' && steps.scan.outputs.sarif-file != '' }}
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.scan.outputs.sarif-file }}
        category: ${{ inputs.category }}
