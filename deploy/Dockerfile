# Build from the repository's root: docker build -f deploy/Dockerfile .
ARG GO_IMAGE=golang:1.26
ARG BASE_IMAGE=scratch

FROM ${GO_IMAGE} AS build
# A team with kinds of its own names its own main package here.
ARG MAIN=./cmd/junban
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -buildvcs=false -ldflags="-s -w" -o /junban "${MAIN}"

FROM ${BASE_IMAGE}
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /junban /junban
USER 65532:65532
ENTRYPOINT ["/junban"]
CMD ["function"]
