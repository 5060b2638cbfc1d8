{{- range $part := list "web" "admission" "worker" "beat" "observer" }}
{{- $it := dict "top" $ "part" $part }}
{{- $own := get $.Values $part }}
{{- $serves := has $part (list "web" "admission") }}
{{- $scheme := eq $part "admission" | ternary "HTTPS" "HTTP" }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "tenure.metadata" $it | nindent 2 }}
spec:
  replicas: {{ $own.replicas }}
  strategy: {rollingUpdate: {maxUnavailable: 0, maxSurge: 1}}
  selector:
    matchLabels: {{- include "tenure.selector" $it | nindent 6 }}
  template:
    metadata:
      labels: {{- include "tenure.selector" $it | nindent 8 }}
      annotations: {{ toJson $.Values.podAnnotations }}
    spec:
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels: {{- include "tenure.selector" $it | nindent 14 }}
      {{- include "tenure.pod" $it | nindent 6 }}
          args:
            - {{ $part }}
            {{- if $serves }}
            - "--host={{ $.Values.listenAddress }}"
            - --port={{ $own.port }}
            - --workers={{ $own.processes }}
            {{- else }}
            - "--health-host={{ $.Values.listenAddress }}"
            - --health-port={{ $own.port }}
            {{- end }}
            {{- with $own.threads }}
            - --threads={{ . }}
            {{- end }}
          ports: [{name: main, containerPort: {{ $own.port }}}]
          startupProbe:
            httpGet: {path: /healthz, port: main, scheme: {{ $scheme }}}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: main, scheme: {{ $scheme }}}
            timeoutSeconds: 8
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: main, scheme: {{ $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 8
          {{- if $serves }}
          # It goes on answering until every proxy has heard that it is leaving.
          lifecycle: {preStop: {sleep: {seconds: 10}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "tenure.metadata" $it | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "tenure.selector" $it | nindent 6 }}
          {{- end }}
{{- end }}
