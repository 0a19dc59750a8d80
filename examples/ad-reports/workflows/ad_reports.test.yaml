date: 2026-01-14

cases:
  Hive starts once both logs are complete:
    stubs:
      impressions: {takes: 2h}
      clicks: {takes: 20m}
      daily: {takes: 30m}
      cube: {takes: 1h}
    expect:
      order: [[impressions, clicks], daily, to_date, cube]
      tasks:
        clicks:
          settings: {path: "gs://acme-ads-lake/warehouse/clicks", partition: {dt: 2026-01-14}}
        to_date:
          settings:
            properties: {hive.exec.parallel: "true"}
            hive: {variables: {dt: 2026-01-14}}
        cube:
          settings:
            headers: {Authorization: "Basic ***"}
            body: {startTime: 1768348800000, endTime: 1768435200000}

  a Hive query is tried again, as its template says:
    stubs:
      daily:
        attempts: [{error: the cluster is resizing}]
    expect:
      tasks:
        daily: {state: success, attempts: 2}

  logs that never come fail the day after 12 hours:
    stubs:
      clicks: {takes: forever}
    expect:
      state: failed
      tasks:
        clicks: {state: failed, error: timed out after 12h}
        cube: upstream_failed
