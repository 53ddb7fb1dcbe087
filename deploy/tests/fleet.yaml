# A cluster that joins a fleet, while the hub's key is being changed.
config: {cluster-name: prod-1}
automation: {enabled: true}
hub: {enabled: false, url: "https://hub.example:8090", tokenSecret: enrolment, caSecret: hub-ca}
fleet:
  keys:
    - ed25519:11qYAYKxCrfVS/7TyWQHOg7hcvPapiMlrwIaaPcHURo=
    - ed25519:PUAXw+hDiVqStwqnTRt+vJyYLM8uxJaMwM1V8Sr0Zgw=
