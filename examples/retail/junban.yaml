timezone: Asia/Tokyo
vars:
  templates: gs://acme-retail-templates
  max_workers: 2
stages:
  dev:     {project: acme-retail-dev,  location: asia-northeast1, vars: {landing: acme-landing-dev}}
  qa:      {project: acme-retail-qa,   location: asia-northeast1, vars: {landing: acme-landing-qa}, paused: true}
  staging: {project: acme-retail-stg,  location: asia-northeast1, vars: {landing: acme-landing-stg}}
  prod:    {project: acme-retail-prod, location: asia-northeast1, vars: {landing: acme-landing-prod, max_workers: 20}}
notify: {when: [failed], slack: {webhook: "${{ secrets.slack }}"}}
