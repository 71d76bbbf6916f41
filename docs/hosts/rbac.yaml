# What the user who runs teams needs in the members' namespace:
#   kubectl apply --namespace NAMESPACE --filename rbac.yaml
# Add your own user or group to the subjects, or use this service account.
apiVersion: v1
kind: ServiceAccount
metadata: {name: teams-launcher}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: teams-launcher}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [create, get, list, watch, delete]}
  - {apiGroups: [""], resources: [pods/exec], verbs: [create, get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: teams-launcher}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: teams-launcher}
subjects:
  - {kind: ServiceAccount, name: teams-launcher}
