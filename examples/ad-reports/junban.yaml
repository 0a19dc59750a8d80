timezone: Asia/Tokyo
vars:
  lake: gs://acme-ads-lake/warehouse
  kylin: https://kylin.example.com
stages:
  prod: {project: acme-ads, location: asia-northeast1}

templates:
  logs:
    inputs:
      table: {type: string}
    poll: 5m
    timeout: 12h
    hive_partition:
      path: ${{ vars.lake }}/${{ inputs.table }}
      partition: {dt: "${{ date }}"}
      marker: _SUCCESS

  hive:
    inputs:
      script: {type: string}
    retries: 2
    retry_delay: 10m
    dataproc:
      cluster: reports
      properties:
        hive.exec.compress.output: "true"
        hive.exec.parallel: "true"
      hive:
        file: hive/${{ inputs.script }}.hql
        variables: {dt: "${{ date }}"}
