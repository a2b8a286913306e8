version: "2"

run:
  build-tags: [integration]

linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, gocritic, misspell, nilerr, nolintlint, revive, rowserrcheck, unconvert, unparam, usestdlibvars, wastedassign]
  settings:
    # Imports point one way: adapters, core, services, firewall, then pure packages and the store.
    depguard:
      rules:
        pure:
          files: ["**/internal/{scan,secret,flow,shell,fence,jsonstring,markdown}/**", "!$test"]
          list-mode: lax
          allow: [memmoat/internal/jsonstring, memmoat/internal/scan, memmoat/internal/secret, memmoat/internal/shell]
          deny: &ours
            - {pkg: memmoat, desc: see the layers in ARCHITECTURE.md}
        api:
          files: ["**/internal/api/*.go"]
          list-mode: lax
          allow: [memmoat/internal/scan]
          deny: *ours
        store:
          files: ["**/internal/store/*.go", "!$test"]
          list-mode: lax
          allow: [memmoat/internal/api, memmoat/internal/flow, memmoat/internal/keyring, memmoat/internal/memory/index, memmoat/internal/safefile]
          deny: *ours
        firewall:
          files: ["**/internal/firewall/**", "!$test"]
          list-mode: lax
          allow: [memmoat/internal/agents, memmoat/internal/api, memmoat/internal/config, memmoat/internal/fence, memmoat/internal/flow,
            memmoat/internal/project, memmoat/internal/safefile, memmoat/internal/scan, memmoat/internal/secret, memmoat/internal/store]
          deny: *ours
        services:
          files: ["**/internal/{core,memory,files,handoff,token}/**", "!$test"]
          deny:
            - {pkg: memmoat/internal/cli, desc: is an adapter}
            - {pkg: memmoat/internal/hook, desc: is an adapter}
            - {pkg: memmoat/internal/mcp, desc: is an adapter}
            - {pkg: memmoat/internal/server, desc: is an adapter}
            - {pkg: memmoat/internal/ui, desc: is an adapter}
        adapters:
          files: ["**/internal/{agent,approval,collab,hook,install,mcp,sandbox,ui}/**", "!$test"]
          deny:
            - {pkg: memmoat/internal/core, desc: use an api.Conn}
            - {pkg: memmoat/internal/firewall, desc: use an api.Conn}
            - {pkg: memmoat/internal/store, desc: use an api.Conn}
        sql:
          files: ["!**/internal/store/**", "!$test"]
          deny:
            - {pkg: database/sql, desc: all SQL is in package store}
    misspell:
      locale: ""
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB,*testing.B"}]
        - name: error-return
        - name: error-strings
        - name: indent-error-flow
        - name: receiver-naming
        - name: redefines-builtin-id
        - name: superfluous-else
        - name: unused-parameter
        - name: var-naming
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
