# A private CA and a serving certificate from it. Mount the Secret parapet-tls at --cert-dir.
# The CA outlives the leaf, so ca.crt stays the same while the leaf is renewed.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: parapet-self-signed, namespace: parapet}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: parapet-ca, namespace: parapet}
spec:
  isCA: true
  commonName: parapet-ca
  secretName: parapet-ca
  duration: 87600h
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Never}
  issuerRef: {kind: Issuer, name: parapet-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: parapet-ca, namespace: parapet}
spec:
  ca: {secretName: parapet-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: parapet, namespace: parapet}
spec:
  secretName: parapet-tls
  dnsNames: [parapet.parapet.svc] # the host that the API server calls
  duration: 2160h
  usages: [digital signature, server auth]
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  issuerRef: {kind: Issuer, name: parapet-ca}
