# A pod template. teams sets the pod's name, namespace and restart policy, and the first
# container's command. Create the Secret with:
#   kubectl create secret generic agent-keys --from-env-file FILE
apiVersion: v1
kind: Pod
spec:
  securityContext:
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
  nodeSelector:
    kubernetes.io/os: linux
  containers:
    - name: member
      image: registry.example.com/teams-member:1
      envFrom:
        - secretRef: {name: agent-keys}
      resources:
        requests: {cpu: "1", memory: 2Gi}
        limits: {memory: 4Gi}
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
