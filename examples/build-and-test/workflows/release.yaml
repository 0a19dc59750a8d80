description: Builds a program on one machine, and tests it on another.
params:
  seconds: {type: int, default: 1}   # how long the build pauses, to leave time to stop its worker
defaults: {retries: 1, retry_delay: 1s, timeout: 10m}
tasks:
  build:
    description: Joins the sources into one program. Being small, it travels as the task's output.
    queue: build
    shell:
      run: |
        set -e
        echo "building on $(uname -n)"
        sleep "$PAUSE"
        program=$(cat src/ordinal.sh src/main.sh)
        printf '%s\n' "$program" | sh -n
        printf '{"program": "%s"}\n' "$(printf '%s\n' "$program" | base64 | tr -d '\n')"
      env: {PAUSE: "${{ params.seconds }}"}

  test:
    description: Needs only test/, and never sees the sources.
    needs: build
    queue: test
    shell:
      run: |
        set -e
        echo "testing on $(uname -n)"
        program=$(mktemp)
        trap 'rm "$program"' EXIT
        printf %s "$PROGRAM" | base64 -d > "$program"
        sh test/check.sh "$program"
      env: {PROGRAM: "${{ tasks.build.output.program }}"}
