# yaml-language-server: $schema=../schemas/test.json
# `junban test` runs hello.yaml on a virtual clock. No task does its work: stubs give the results.
date: 2026-01-14

cases:
  reports the day's orders:
    params: {name: analyst}
    stubs:
      count: {output: {orders: 12}, takes: 20m}
    expect:
      state: success
      order: [count, report]
      tasks:
        report:
          settings:
            env: {MESSAGE: "Hello, analyst. There were 12 orders on 2026-01-14."}

  says nothing on a day without orders:
    stubs:
      count: {output: {orders: 0}}
    expect:
      state: success
      tasks: {report: skipped}

  gives up after three attempts:
    stubs:
      count: {error: the database is down}
    expect:
      state: failed
      tasks:
        count: {state: failed, attempts: 3}
        report: upstream_failed
