tasks:
  work:
    pools: pair
    timeout: 2s
    job: {url: "${{ vars.service }}/jobs", body: "${{ run.id }}"}
