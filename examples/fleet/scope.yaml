# Every cluster of the organisation.
path: acme
