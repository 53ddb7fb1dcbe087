# parapet check --config examples/parapet.yaml examples/cluster
# Keys are named as the flags. Each command takes those it has, so CI and the webhook can share a file.
pack: [reliability, security]
policy: [allowed-registries]
set:
  allowed-registries.registries: [registry.example.com]
  minimum-replicas.minimum: 2
mode: enforce
cluster-name: production
kubernetes-version: "1.34"

# check
fail-on: medium

# serve
companions: warn
log-format: json
