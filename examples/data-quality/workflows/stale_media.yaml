description: Tells Slack which media have not delivered yesterday's data.
schedule: {cron: "0 9 * * *", date_offset: -1}

tasks:
  stale:
    bigquery_rows:
      table: ads.freshness
      columns: [media, last_day]
      where: last_day < @date

  alert:
    needs: stale
    when: size(tasks.stale.output.rows) > 0
    slack:
      webhook: ${{ secrets.slack }}
      text: |-
        No data for ${{ date }} from:
        ${{ tasks.stale.output.rows.map(r, "• " + r.media + ", last seen " + r.last_day).join("\n") }}
