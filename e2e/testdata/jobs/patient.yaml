tasks:
  work:
    poll: 1h
    job: {url: "${{ vars.service }}/jobs"}
