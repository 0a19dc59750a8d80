# yaml-language-server: $schema=../schemas/workflow.json
description: Counts the day's orders, and reports them if there are any.
schedule: {cron: "0 3 * * *", date_offset: -1}   # at 03:00, for the day before
params:
  name: {type: string, default: world}

tasks:
  count:
    description: If the last line that a script prints is JSON, it is the task's output.
    retries: 2
    retry_delay: 10s
    shell:
      run: |
        echo '{"orders": 3}'

  report:
    needs: count
    when: tasks.count.output.orders > 0
    shell:
      run: echo "$MESSAGE"
      env:
        MESSAGE: ${{ vars.greeting }}, ${{ params.name }}. There were ${{ tasks.count.output.orders }} orders on ${{ date }}.
