date: 2026-01-14
trigger: schedule   # at 03:00 on the 15th
stubs:
  copy_orders: {takes: 40m}
  copy_stores: {takes: 5m}
  orders: {takes: 10m}
  stores: {takes: 1m}
  totals: {output: {rows: [{region: east, revenue: 1200}, {region: west, revenue: 800}]}}

cases:
  the blocks run in order, on yesterday's partition:
    expect:
      within: 1h
      order: [[copy_orders, copy_stores], [orders, stores], store_sales, region_sales, totals, announce]
      together: [orders, stores]
      notifications: []
      tasks:
        copy_orders:
          settings: {variables: {day: 2026-01-14}}
        orders:
          settings: {dataset: dwh, table: orders, partition: date, sql: {contains: FROM lake.orders}}
        announce:
          settings: {text: "Sales on 2026-01-14: east 1200, west 800"}

  a slow transfer misses the deadline, and the run goes on:
    stubs:
      copy_orders: {takes: 5h}
    expect:
      state: success
      notifications: [analytics is late for 2026-01-14]

  a table that cannot be built holds up the marts:
    stubs:
      stores: {error: "Not found: Table lake.stores"}
    expect:
      state: failed
      tasks:
        orders: success
        stores: {state: failed, attempts: 3}
        store_sales: upstream_failed
        announce: upstream_failed
      notifications:
        - {to: slack, text: "stores: Not found: Table lake.stores"}
