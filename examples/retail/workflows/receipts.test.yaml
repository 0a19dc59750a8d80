date: 2026-01-14
stage: prod
trigger:
  file: {bucket: acme-landing-prod, name: receipts/20260114/_SUCCESS}
stubs:
  unpack: {takes: 3h}
  clean: {takes: 40m}
  rates: {output: {usd: 151.2}}

cases:
  the marker file starts its day:
    expect:
      order: [unpack, clean, rates, sales, dbt, check]
      notifications: []
      tasks:
        unpack:
          settings: {env: {SOURCE: "gs://acme-landing-prod/receipts/2026-01-14/"}}
        clean:
          settings: {max_workers: 20, parameters: {output: raw.receipts$20260114}}
        sales:
          settings: {params: {usd: 151.2}}

  a receipt alone starts nothing:
    trigger:
      file: {bucket: acme-landing-prod, name: receipts/20260114/shibuya.zip}
    expect: {state: none}

  dev has its own bucket and fewer workers:
    stage: dev
    trigger:
      file: {bucket: acme-landing-dev, name: receipts/2026-01-14/_SUCCESS}
    expect:
      tasks:
        clean: {settings: {max_workers: 2}}

  qa is paused, so its run only queues:
    stage: qa
    trigger:
      file: {bucket: acme-landing-qa, name: receipts/2026-01-14/_SUCCESS}
    run_for: 1h
    expect: {state: queued}

  a failed check is reported, and not tried again:
    stubs:
      check: {error: 3 rows have no store_id}
    expect:
      state: failed
      tasks:
        check: {state: failed, attempts: 1}
      notifications: ["check: 3 rows have no store_id"]
