triggers:
  - file: {bucket: landing, match: "parts/{date}/*.csv", settle: 5s}
tasks:
  load:
    http: {url: "${{ vars.service }}/load"}
