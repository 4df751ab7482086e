name: fitgrade
description: Grade a pull request. Only the answers come from it.

inputs:
  repository:
    description: The checkout of the pull request, made with fetch-depth 0.
    default: .
  course:
    description: A course folder inside this action's repository. Default, the base branch's course, else the bundled one.
    default: ""
  pass-mark:
    description: The percentage that passes. Default, the course's.
    default: ""
  junit:
    description: Where to write the JUnit results.
    default: junit.xml

runs:
  using: composite
  steps:
    - uses: actions/setup-python@v6
      id: python
      with:
        python-version: "3.12"
        update-environment: false
    # Run outside the checkout, whose files Python would otherwise import.
    - run: '"$PYTHON" -m venv fitgrade && fitgrade/bin/pip install --quiet "$GITHUB_ACTION_PATH"'
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
    # The base is taken by name, so that a rerun gets graders that were since mended.
    - name: Install what the course requires
      run: |
        if [ -n "$COURSE" ]; then
          settings=$(cat "$GITHUB_ACTION_PATH/$COURSE/graders/course.toml")
        else  # with no course on the base branch, the bundled one is used, and is installed
          settings=$(git -C "$REPOSITORY" show "$BASE:graders/course.toml" 2> /dev/null || true)
        fi
        list='import sys, tomllib; print(*tomllib.loads(sys.stdin.read()).get("requirements", []), sep="\n")'
        "$PYTHON" -I -c "$list" <<< "$settings" > "$RUNNER_TEMP/fitgrade-requirements.txt"
        cd "$RUNNER_TEMP"
        "$PYTHON" -I -m pip install --quiet -r fitgrade-requirements.txt
      shell: bash
      env:
        PYTHON: ${{ runner.temp }}/fitgrade/bin/python
        REPOSITORY: ${{ inputs.repository }}
        BASE: refs/remotes/origin/${{ github.base_ref }}
        COURSE: ${{ inputs.course }}
    - run: >-
        "$FITGRADE" pull-request "$REPOSITORY" --base "$BASE" --head "$HEAD" --junit "$JUNIT"
        ${COURSE:+--course "$GITHUB_ACTION_PATH/$COURSE"} ${PASS_MARK:+--pass-mark "$PASS_MARK"}
      shell: bash
      env:
        FITGRADE: ${{ runner.temp }}/fitgrade/bin/fitgrade
        REPOSITORY: ${{ inputs.repository }}
        BASE: refs/remotes/origin/${{ github.base_ref }}
        HEAD: ${{ github.event.pull_request.head.sha }}
        COURSE: ${{ inputs.course }}
        PASS_MARK: ${{ inputs.pass-mark }}
        JUNIT: ${{ inputs.junit }}
