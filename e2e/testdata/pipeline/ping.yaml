triggers:
  - pubsub: {topic: pings}
params:
  count: {type: int, default: 1}
tasks:
  ping:
    http: {url: "${{ vars.service }}/ping"}
