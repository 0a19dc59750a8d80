tasks:
  work:
    job: {url: "${{ vars.service }}/jobs"}
  after:
    needs: work
    http: {url: "${{ vars.service }}/after"}
