description: Takes a day's till receipts from their arrival to checked tables.
triggers:
  - file: {bucket: "${{ vars.landing }}", match: "receipts/{date}/_SUCCESS"}
defaults: {retries: 1, retry_delay: 5m}

tasks:
  unpack:
    description: Decrypts the stores' archives and converts them to UTF-8, which can take hours.
    timeout: 6h
    cloud_run_job:
      name: unpack-receipts
      env:
        SOURCE: gs://${{ vars.landing }}/receipts/${{ date }}/
        TARGET: gs://${{ vars.landing }}/unpacked/${{ date }}/
      task_count: 4
      task_timeout: 5h

  clean:
    needs: unpack
    dataflow:
      template: ${{ vars.templates }}/clean-receipts.json
      max_workers: ${{ vars.max_workers }}
      parameters:
        input: gs://${{ vars.landing }}/unpacked/${{ date }}/*.csv
        output: raw.receipts$${{ date.format("%Y%m%d") }}

  rates:
    description: 'A Cloud Run function that answers with the day''s exchange rate, as {"usd": 151.2}.'
    needs: clean
    http:
      function: exchange-rates
      body: {day: "${{ date }}"}

  sales:
    needs: rates
    bigquery:
      dataset: dwh
      partition: date
      partition_by: day
      params: {usd: "${{ tasks.rates.output.usd }}"}

  dbt:
    needs: sales
    cloud_run_job:
      name: dbt
      args: [build, --vars, "{day: '${{ date }}'}"]

  check:
    needs: dbt
    retries: 0
    bigquery_check:
      table: mart.daily_sales
      where: day = @date
      not_null: store_id
      unique: [[store_id, sku]]
      row_count: {min: 1}
