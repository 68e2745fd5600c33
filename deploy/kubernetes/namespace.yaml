# Keep nothing else here: whoever may create pods in a namespace can read its secrets.
apiVersion: v1
kind: Namespace
metadata:
  name: forge
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# Pods run as this account, which has no role. Add imagePullSecrets to it for a private registry.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: default
  namespace: forge
automountServiceAccountToken: false
