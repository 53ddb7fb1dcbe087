# The clusters of one unit, on top of what acme sets.
path: acme/payments
