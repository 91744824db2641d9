name: Portability
on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read
  security-events: write # only for upload-sarif

jobs:
  cudascope:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: OWNER/cudascope@COMMIT
        with:
          target: hip,sycl
          baseline: cudascope-baseline.json
          fail-on: wrong
          upload-sarif: true
