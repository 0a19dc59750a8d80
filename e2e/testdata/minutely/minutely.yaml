schedule: "* * * * *"
tasks:
  ping:
    http: {url: "${{ vars.service }}/ping/${{ run.id }}"}
