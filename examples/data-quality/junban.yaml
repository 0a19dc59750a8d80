timezone: Asia/Tokyo
stages:
  prod: {project: acme-ads, location: asia-northeast1}
