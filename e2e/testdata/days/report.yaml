triggers:
  - workflow: daily
tasks:
  send:
    http: {url: "${{ vars.service }}/report/${{ date }}"}
