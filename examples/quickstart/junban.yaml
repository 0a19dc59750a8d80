timezone: Asia/Tokyo
vars:
  service: http://127.0.0.1:8731   # where `go run ./examples/quickstart/service` listens
