tasks:
  work:
    timeout: 3s
    job: {url: "${{ vars.service }}/jobs"}
