name: kubesynth
description: Check that the committed output is up to date, and say what a pull request risks.
branding:
  icon: shield
  color: blue

inputs:
  working-directory:
    description: The folder of the project, which holds cdktf.out and cdk8s.out.
    default: .
  source:
    description: The app or config file in that folder. By default app.py, else kubesynth.yaml.
    default: .
  base:
    description: The git ref whose output is deployed. Empty, only the snapshot check runs.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
  comment:
    description: Whether to put the report in a comment on the pull request.
    default: "true"
  token:
    description: The token for that comment. It needs write access to pull requests.
    default: ${{ github.token }}

outputs:
  stacks:
    description: The stacks as a JSON list for a matrix, each with name, path and dependsOn.
    value: ${{ steps.stacks.outputs.stacks }}
  report:
    description: The path of the Markdown report, if there is one.
    value: ${{ steps.diff.outputs.report }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.11"
        update-environment: false
    - uses: actions/setup-node@v5
      with:
        node-version: 22
        package-manager-cache: false

    - name: Install kubesynth, unless the job has
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        command -v kubesynth && exit
        folder=$RUNNER_TEMP/kubesynth
        "$PYTHON" -m venv "$folder/venv"
        "$folder/venv/bin/pip" install --quiet --no-compile \
          --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"
        mkdir "$folder/bin"
        ln -s "$folder/venv/bin/kubesynth" "$folder/bin"
        echo "$folder/bin" >> "$GITHUB_PATH"

    # Each of these notes its status, so that one failure doesn't hide the other's findings.
    - id: check
      name: Check the snapshot
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        SOURCE: ${{ inputs.source }}
      run: |
        status=0
        kubesynth synth --check -- "$SOURCE" || status=$?
        echo "status=$status" >> "$GITHUB_OUTPUT"

    - id: diff
      name: Judge the change
      if: inputs.base != ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        SOURCE: ${{ inputs.source }}
        BASE: ${{ inputs.base }}
        CHECK: ${{ steps.check.outputs.status }}
      run: |
        if ! git rev-parse --verify --quiet --end-of-options "$BASE^{commit}" > /dev/null; then
          git fetch --no-tags --depth=1 --end-of-options origin "${BASE#origin/}"
          BASE=FETCH_HEAD
        fi
        report=$(mktemp "$RUNNER_TEMP/kubesynth-report.XXXXXX")
        status=0
        kubesynth diff --base "$BASE" --format markdown -- "$SOURCE" > "$report" || status=$?
        if [ ! -s "$report" ]; then
          echo "### kubesynth diff could not run, so nothing was compared. The job's log says why." > "$report"
        elif [ "$CHECK" != 0 ]; then
          printf '\n%s\n' "**The committed output is out of date.** Run \`kubesynth synth\`." >> "$report"
        fi
        tee -a "$GITHUB_STEP_SUMMARY" < "$report"
        printf 'status=%s\nreport=%s\n' "$status" "$report" >> "$GITHUB_OUTPUT"

    - name: Comment
      if: inputs.comment == 'true' && steps.diff.outputs.report != '' && github.event.pull_request.number
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        GH_ENTERPRISE_TOKEN: ${{ inputs.token }}
        PROJECT: ${{ inputs.working-directory }}/${{ inputs.source }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
        REPORT: ${{ steps.diff.outputs.report }}
      # Each project keeps one comment, which it finds again by its first line.
      run: |
        MARKER="<!-- kubesynth $(git hash-object --stdin <<< "$PROJECT") -->"
        export MARKER
        issues=$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues
        post() {
          ids=$(gh api --paginate "$issues/$PULL_REQUEST/comments" \
            --jq '.[] | select(.body | startswith(env.MARKER)) | .id') || return
          method=POST url=$issues/$PULL_REQUEST/comments
          if [ -n "$ids" ]; then method=PATCH url=$issues/comments/${ids%%$'\n'*}; fi
          { echo "$MARKER"; cat "$REPORT"; } | gh api --silent --method "$method" "$url" --field body=@-
        }
        post || echo "::warning::kubesynth can't comment, as on a pull request from a fork. Its report is in the job's summary."

    - name: Fail on an error
      shell: bash
      env:
        CHECK: ${{ steps.check.outputs.status }}
        DIFF: ${{ steps.diff.outputs.status }}
      run: |
        [ "$CHECK" = 0 ] || echo "::error::kubesynth synth --check failed. Run kubesynth synth, and commit the output."
        [ "${DIFF:-0}" = 0 ] || echo "::error::kubesynth diff failed. Its report is in the job's summary."
        [ "$CHECK" = 0 ] && [ "${DIFF:-0}" = 0 ]

    - id: stacks
      name: List the stacks
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        SOURCE: ${{ inputs.source }}
      run: |
        stacks=$(kubesynth stacks --format json -- "$SOURCE" |
          "$PYTHON" -I -c 'import json, sys; print(json.dumps(json.load(sys.stdin)["stacks"]))')
        echo "stacks=$stacks" >> "$GITHUB_OUTPUT"
