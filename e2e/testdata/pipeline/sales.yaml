triggers:
  - file: {bucket: landing, match: "sales/{date}/_SUCCESS"}
tasks:
  extract:
    http: {url: "${{ vars.service }}/extract", body: {day: "${{ date }}", id: 9007199254740993}}
  集計:
    needs: extract
    job: {url: "${{ vars.service }}/jobs", body: "${{ tasks.extract.output }}"}
  load:
    needs: 集計
    http: {url: "${{ vars.service }}/load", body: '${{ tasks["集計"].output }}'}
  report:
    needs: load
    http: {url: "${{ vars.service }}/report", body: {rows: "${{ tasks.load.output.rows }}", text: 売上}}
