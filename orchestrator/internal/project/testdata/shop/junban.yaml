timezone: Asia/Tokyo
vars: {landing: landing-dev, api: "https://api.example.com"}
stages:
  prod: {project: acme-prod, location: asia-northeast1, vars: {landing: landing-prod}, pools: {warehouse: 8}}
  qa: {project: acme-qa, location: asia-northeast1, paused: true}
pools: {warehouse: 4}
retention: 400d
defaults: {retries: 1}
calendars:
  office: {country: JP, holidays: [12-29, 12-30]}
notify: {when: failed, webhook: "${{ vars.api }}/alerts"}
templates:
  export:
    inputs:
      table: {type: string}
      days: {type: int, default: 7}
    timeout: 2h
    job:
      url: ${{ vars.api }}/exports/${{ inputs.table }}
      headers: {Authorization: "Bearer ${{ secrets.api }}"}
      body: {from: "${{ date.addDays(-inputs.days) }}"}
