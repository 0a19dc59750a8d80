max_active_runs: 50
tasks:
  work:
    pools: pair
    retries: 1
    retry_delay: 100ms
    poll: 200ms
    job: {url: "${{ vars.service }}/jobs", body: "${{ run.id }}"}
