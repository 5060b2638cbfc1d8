{{- $it := dict "top" $ "part" "migrations" }}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "tenure.metadata" $it | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  backoffLimit: 3
  template:
    metadata:
      labels: {{- include "tenure.selector" $it | nindent 8 }}
    spec:
      restartPolicy: Never
      {{- include "tenure.pod" $it | nindent 6 }}
          args: [migrate, --no-input]
