{{- if .Values.monitoring.enabled }}
{{- $web := dict "top" $ "part" "web" }}
{{- $metadata := mergeOverwrite (include "tenure.metadata" $web | fromYaml) (dict "labels" .Values.monitoring.labels) }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{ toJson $metadata }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {{- include "tenure.selector" $web | nindent 6 }}
  endpoints:
    - port: http
      interval: 30s
      authorization:
        credentials: {name: {{ .Values.secrets.keys }}, key: TENURE_METRICS_TOKEN}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{ toJson $metadata }}
spec: {{- .Files.Get "alerts.yaml" | nindent 2 }}
{{- end }}
