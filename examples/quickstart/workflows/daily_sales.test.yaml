date: 2026-01-14
stubs:
  load: {output: {orders: [{store: Shibuya, product: tea, amount: 500}]}}
  by_store: {output: {by: store, total: 500}, takes: 3m}
  by_product: {output: {by: product, total: 500}, takes: 4m}
  summarize: {output: {text: One order, revenue: 500}}

cases:
  both totals are made at once, and then reported:
    params: {seconds: 30}
    expect:
      within: 4m
      order: [check, load, [by_store, by_product], summarize, report]
      together: [by_store, by_product]
      tasks:
        by_store:
          settings:
            body: {by: store, seconds: 30, orders: [{store: Shibuya}]}
        summarize:
          settings:
            body: {date: 2026-01-14, breakdowns: [{by: store}, {by: product}]}
        report:
          settings:
            env: {TEXT: One order, REVENUE: "500"}

  a job that hangs is stopped and tried again:
    stubs:
      by_store:
        attempts: [{takes: forever}]
        output: {by: store, total: 500}
    expect:
      tasks:
        by_store: {state: success, attempts: 2}
        by_product: {attempts: 1}

  a bad file stops everything:
    stubs:
      check: {error: line 3 has no amount}
    expect:
      state: failed
      tasks: {load: upstream_failed, report: upstream_failed}
