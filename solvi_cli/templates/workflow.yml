name: solvi
on: [push, pull_request]
permissions:
  contents: read

jobs:
  gates:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"

      # solvi-cli is not on PyPI, where `solvi` is another project. Set the repository variable
      # SOLVI_SOURCE to git+https://HOST/PATH.git@COMMIT, or to a ./path in this repository.
      - name: Install
        env:
          SOLVI_SOURCE: ${{ vars.SOLVI_SOURCE }}
        run: |
          case "$SOLVI_SOURCE" in
            */*) pip install "$SOLVI_SOURCE" ;;
            *) echo "Set the variable SOLVI_SOURCE to the git URL or path of solvi-cli" >&2; exit 1 ;;
          esac

      - name: Check the spec
        run: solvi check spec.yaml

      # With a model, commit the cache that `--cache replies` fills, so that CI needs no server.
      - name: Test the cases
        run: >-
          solvi test spec.yaml cases.jsonl --cache replies --offline
          --junit reports/test.xml --markdown "$GITHUB_STEP_SUMMARY"

      # These two start once baseline/ holds the released spec, its Python and its traces.jsonl.
      - name: Replay the baseline
        if: ${{ !cancelled() && hashFiles('baseline/**') != '' }}
        run: >-
          solvi replay baseline/traces.jsonl --spec baseline/spec.yaml
          --junit reports/replay.xml --markdown "$GITHUB_STEP_SUMMARY"

      - name: Compare with the baseline
        if: ${{ !cancelled() && hashFiles('baseline/**') != '' }}
        run: |
          touch approved.jsonl
          solvi diff baseline/traces.jsonl spec.yaml --allow approved.jsonl \
            --junit reports/diff.xml --markdown "$GITHUB_STEP_SUMMARY"

      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: solvi-reports
          path: reports/
