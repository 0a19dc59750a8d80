tasks:
  load:
    http: {url: "${{ vars.service }}/daily/${{ date }}"}
