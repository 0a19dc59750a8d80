description: 売上の集計
schedule: {cron: "0 3 * * *", date_offset: -1}
triggers:
  - file: {bucket: "${{ vars.landing }}", match: "sales/{date}/_SUCCESS", settle: 5m}
params:
  region: {type: string, default: east}
defaults: {retries: 2, retry_delay: 1m}
deadline: "07:00"
notify: {when: [failed, late], slack: {webhook: "${{ secrets.slack }}"}}
blocks:
  - name: warehouse
    run: parallel
    defaults: {bigquery: {dataset: dwh}, pools: warehouse}
    tasks:
      orders: {bigquery: {partition: date}}
      stores: {bigquery: {}}
  - name: mart
    run: serial
    tasks:
      daily: {bigquery: {dataset: mart}}
      送信:
        uses: export
        for_each: [daily, weekly]
        with: {table: "${{ item }}"}
tasks:
  stale:
    needs: mart
    bigquery_rows: {sql: "SELECT media FROM ads.freshness WHERE day < @date"}
  alert:
    needs: [stale]
    when: size(tasks.stale.output.rows) > 0
    slack: {webhook: "${{ secrets.slack }}", text: "Stale in ${{ params.region }}: ${{ tasks.stale.output.rows }}"}
