version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, forbidigo, gocritic, nolintlint, unconvert, usestdlibvars]
  settings:
    nolintlint: {require-explanation: true, require-specific: true}
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)$
          msg: the engine takes the time as an input
    depguard:
      rules:
        kind-contract:
          files: ["**/tasks/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd]
        below-the-orchestrator:
          files: ["**/tasks/**", "${base-path}/internal/**", "!$test"]
          deny:
            - {pkg: github.com/junban-run/junban/orchestrator, desc: a package imports only those below it}
            - {pkg: github.com/junban-run/junban/functions, desc: a package imports only those below it}
        pure-engine:
          files: ["**/orchestrator/internal/engine/**", "!$test"]
          list-mode: lax
          allow: [net/url]
          deny:
            - {pkg: os, desc: the engine does no I/O}
            - {pkg: io, desc: the engine does no I/O}
            - {pkg: net, desc: the engine does no I/O}
            - {pkg: log, desc: the engine does no I/O}
            - {pkg: context, desc: the engine does no I/O}
            - {pkg: math/rand, desc: the engine takes a nonce as an input}
            - {pkg: crypto/rand, desc: the engine takes a nonce as an input}
        runner:
          files: ["**/orchestrator/internal/runner/**", "!$test"]
          deny:
            - {pkg: github.com/junban-run/junban/orchestrator/internal/store, desc: a worker has no store}
            - {pkg: github.com/junban-run/junban/orchestrator/internal/engine, desc: a worker has no store}
            - {pkg: github.com/junban-run/junban/orchestrator/internal/core, desc: a worker has no store}
        below-the-core:
          files: ["**/orchestrator/internal/{engine,store,project,workflow,schedule,spec,step,api,gcpbus}/**", "!$test"]
          deny:
            - {pkg: github.com/junban-run/junban/orchestrator/internal/core, desc: a package imports only those below it}
            - {pkg: github.com/junban-run/junban/orchestrator/internal/runner, desc: a package imports only those below it}
            - {pkg: github.com/junban-run/junban/tasks/builtin, desc: kinds are passed in}
  exclusions:
    presets: [std-error-handling]
    rules:
      - {linters: [forbidigo], path-except: orchestrator/internal/engine/}
      - {linters: [forbidigo], path: _test\.go}
formatters:
  enable: [gofmt]
