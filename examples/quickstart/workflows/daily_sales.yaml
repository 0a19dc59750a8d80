description: Checks and loads a day's orders, totals them two ways, and prints a report.
schedule: {cron: "0 3 * * *", date_offset: -1}   # at 03:00, for the day before
params:
  seconds: {type: number, default: 2}            # how long each aggregation takes
tasks:
  check:
    description: Refuses a file with a bad line.
    shell:
      run: LC_ALL=C awk -f scripts/orders.awk -f scripts/check.awk data/orders.csv

  load:
    description: Picks the day's orders. The last line that a script prints is its output.
    needs: check
    shell:
      run: LC_ALL=C awk -f scripts/orders.awk -f scripts/load.awk data/orders.csv

  by_store:
    description: A long job. Junban submits it and then polls, with no request held open.
    needs: load
    retries: 2
    retry_delay: 1s
    timeout: 10m
    job:
      url: ${{ vars.service }}/aggregate
      body: {by: store, orders: "${{ tasks.load.output.orders }}", seconds: "${{ params.seconds }}"}

  by_product:
    description: Runs at the same time as by_store.
    needs: load
    retries: 2
    retry_delay: 1s
    timeout: 10m
    job:
      url: ${{ vars.service }}/aggregate
      body: {by: product, orders: "${{ tasks.load.output.orders }}", seconds: "${{ params.seconds }}"}

  summarize:
    description: A short call. It fails unless both totals agree.
    needs: [by_store, by_product]
    http:
      url: ${{ vars.service }}/summarize
      body:
        date: ${{ date }}
        breakdowns: ["${{ tasks.by_store.output }}", "${{ tasks.by_product.output }}"]

  report:
    needs: summarize
    shell:
      run: printf '%s\n{"revenue":%s}\n' "$TEXT" "$REVENUE"
      env:
        TEXT: ${{ tasks.summarize.output.text }}
        REVENUE: ${{ tasks.summarize.output.revenue }}
