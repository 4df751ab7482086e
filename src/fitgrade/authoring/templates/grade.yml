name: Grade

on: pull_request

permissions:
  contents: read

jobs:
  grade:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      # By name, not by the event's commit, so that a rerun takes graders that were since mended.
      - name: Fetch the engine from the base branch
        uses: actions/checkout@v6
        with:
          ref: refs/heads/${{ github.base_ref }}
          path: base
          persist-credentials: false
      - name: Fetch the pull request
        uses: actions/checkout@v6
        with:
          path: pull
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install -r requirements.txt
        working-directory: base
      - run: fitgrade pull-request pull --base "$BASE" --head "$HEAD" --junit junit.xml
        env:
          BASE: refs/remotes/origin/${{ github.base_ref }}
          HEAD: ${{ github.event.pull_request.head.sha }}
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: junit
          path: junit.xml
