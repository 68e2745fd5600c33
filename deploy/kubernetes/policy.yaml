apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: deny-all
  namespace: forge
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
# A canary takes every pod's connections, so only a sandbox's own egress rule can keep it away.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: canary
  namespace: forge
spec:
  podSelector:
    matchLabels: {forge.role: canary}
  policyTypes: [Ingress]
  ingress:
    - from: [{podSelector: {}}]
      ports: [{port: 7438}]
---
# A sandbox has this label for a moment before its agent starts, to show that the canary can be reached.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: probe
  namespace: forge
spec:
  podSelector:
    matchLabels: {forge.probe: "true"}
  policyTypes: [Egress]
  egress:
    - to: [{podSelector: {matchLabels: {forge.role: canary}}}]
      ports: [{port: 7438}]
