description: Waits for a file with the local_file kind, which only this example's binary has.
params:
  path: {type: string, default: main.go}
tasks:
  arrived:
    timeout: 10m
    local_file: {path: "${{ params.path }}"}
  show:
    needs: arrived
    shell:
      run: echo "the file has $BYTES bytes"
      env: {BYTES: "${{ tasks.arrived.output.bytes }}"}
