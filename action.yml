name: memmoat scan
description: Look for planted orders and hidden text in agents' memory files, and write SARIF
inputs:
  paths:
    description: Files and folders to scan, one a line. The repository's top gives its memory files.
    default: .
  sarif:
    description: The file to write the report to
    default: memmoat.sarif
runs:
  using: composite
  steps:
    - uses: actions/setup-go@v5
      with:
        go-version: "1.27"
        check-latest: true
        cache: false
    - name: Build memmoat
      shell: bash
      run: CGO_ENABLED=0 go build -C "$GITHUB_ACTION_PATH" -buildvcs=false -o "$RUNNER_TEMP/memmoat/" ./cmd/memmoat
    - name: Scan
      shell: bash
      env: # inputs stay out of the script's text, where they could be run
        PATHS: ${{ inputs.paths }}
        SARIF: ${{ inputs.sarif }}
      run: |
        paths=()
        while IFS= read -r path; do [ -z "$path" ] || paths+=("$path"); done <<<"$PATHS"
        # The second scan, for the log, gives the step its status.
        "$RUNNER_TEMP/memmoat/memmoat" scan --sarif -- "${paths[@]}" >"$SARIF" || true
        "$RUNNER_TEMP/memmoat/memmoat" scan -- "${paths[@]}"
