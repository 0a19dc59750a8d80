description: Runs the long job of app.py.
params:
  below: {type: int, default: 1000000}
tasks:
  count:
    job:
      url: http://127.0.0.1:8732/jobs
      body: {below: "${{ params.below }}"}
