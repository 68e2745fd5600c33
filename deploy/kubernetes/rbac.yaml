# All that forge's user needs. It cannot change the policies, or the namespace's security level.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: forge
  namespace: forge
rules:
  # patch sets and removes the label of the canary test.
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, patch, delete]
  # The tunnel. A WebSocket begins with a GET.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create, get]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: forge
  namespace: forge
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: forge
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: forge-users
