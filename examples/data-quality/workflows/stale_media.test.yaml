date: 2026-01-14

cases:
  Slack hears of the stale media:
    stubs:
      stale:
        output:
          rows:
            - {media: Daily News, last_day: 2026-01-12}
            - {media: Radio East, last_day: 2026-01-13}
    expect:
      tasks:
        alert:
          state: success
          settings:
            text: |-
              No data for 2026-01-14 from:
              • Daily News, last seen 2026-01-12
              • Radio East, last seen 2026-01-13

  Slack hears nothing when all have delivered:
    stubs:
      stale: {output: {rows: []}}
    expect:
      tasks: {alert: skipped}
