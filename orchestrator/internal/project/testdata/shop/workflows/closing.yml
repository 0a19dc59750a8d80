schedule: {cron: "0 9 * * *", calendar: office, business_days: -1}
max_active_runs: 1
depends_on_past: true
timeout: 2d
triggers:
  - all:
      - workflow: sales
      - pubsub: {topic: ledger}
tasks:
  sales: {workflow: {name: sales, start: false}}
  cool: {needs: sales, wait: 10m}
  sign: {needs: cool, approval: {message: "Close ${{ date.format('%Y-%m') }}?"}, deadline: 8h}
  done: {needs: sign, rule: all_done, noop: }
