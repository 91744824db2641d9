name: Portability
on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read
  security-events: write # only for upload-sarif
  actions: read # only for upload-sarif, in a private repository

jobs:
  cudascope:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: OWNER/cudascope@COMMIT
        with:
          target: hip,sycl
          baseline: cudascope-baseline.json
          fail-on: wrong
          upload-sarif: true
