# In the cloud, the pause and the retry are timers, and a timeout this long sends the call through Cloud Tasks.
tasks:
  pause:
    wait: {for: 200ms}
  call:
    needs: pause
    timeout: 20m
    retries: 1
    retry_delay: 200ms
    http: {url: "${{ vars.service }}/call"}
