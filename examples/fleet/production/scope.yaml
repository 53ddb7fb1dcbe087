# The clusters of any unit that were enrolled with --label env=prod.
path: acme
name: production
clusters:
  matchLabels: {env: prod}
