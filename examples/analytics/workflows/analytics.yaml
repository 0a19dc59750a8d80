description: Copies the shop's data to BigQuery, builds the warehouse and the marts, and reports yesterday's sales.
schedule: {cron: "0 3 * * *", date_offset: -1}   # at 03:00, so `date` and its partition are yesterday's
deadline: "07:00"
defaults: {retries: 2, retry_delay: 5m}
notify: {when: [failed, late], slack: {webhook: "${{ secrets.slack }}"}}

blocks:
  - name: transfer
    run: parallel
    defaults:
      trocco: {url: "${{ vars.trocco }}", api_key: "${{ secrets.trocco }}"}
    tasks:
      copy_orders: {trocco: {definition: 101, variables: {day: "${{ date }}"}}}
      copy_stores: {trocco: {definition: 102}}

  - name: warehouse
    run: parallel
    defaults:
      pools: warehouse
      bigquery: {dataset: dwh}
    tasks:
      orders: {bigquery: {partition: date, partition_by: day, cluster_by: store_id}}
      stores: {bigquery: {}}

  - name: mart
    run: serial
    defaults:
      bigquery: {dataset: mart, partition: date, partition_by: day}
    tasks:
      store_sales: {bigquery: {}}
      region_sales: {bigquery: {}}

  - name: report
    run: serial
    tasks:
      totals:
        bigquery_rows: {sql: "SELECT region, revenue FROM mart.region_sales WHERE day = @date ORDER BY revenue DESC"}
      announce:
        slack:
          webhook: ${{ secrets.slack }}
          text: |-
            Sales on ${{ date }}: ${{ tasks.totals.output.rows.map(r, r.region + " " + string(r.revenue)).join(", ") }}
