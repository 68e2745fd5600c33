# kubectl apply -k deploy/kubernetes
# For another namespace, change it here and set FORGE_KUBE_NAMESPACE.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: forge
resources: [namespace.yaml, rbac.yaml, policy.yaml]
