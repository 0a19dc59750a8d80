timezone: Asia/Tokyo
vars:
  trocco: https://trocco.io
stages:
  prod: {project: acme-analytics, location: asia-northeast1}
pools:
  warehouse: 4
