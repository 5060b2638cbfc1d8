{{- $web := dict "top" $ "part" "web" }}
{{- $admission := dict "top" $ "part" "admission" }}
apiVersion: v1
kind: Service
metadata: {{- include "tenure.metadata" $web | nindent 2 }}
spec:
  selector: {{- include "tenure.selector" $web | nindent 4 }}
  ports: [{name: http, port: 80, targetPort: main}]
---
{{- $service := .Values.admission.service }}
apiVersion: v1
kind: Service
metadata:
  {{- include "tenure.metadata" $admission | nindent 2 }}
  annotations: {{ toJson $service.annotations }}
spec:
  type: {{ $service.type }}
  {{- with $service.clusterIP }}
  clusterIP: {{ quote . }}
  {{- end }}
  {{- with $service.loadBalancerSourceRanges }}
  loadBalancerSourceRanges: {{ toJson . }}
  {{- end }}
  selector: {{- include "tenure.selector" $admission | nindent 4 }}
  ports:
    - name: https
      port: {{ regexFind ":[0-9]+$" (urlParse .Values.admissionUrl).host | trimPrefix ":" | default 443 }}
      targetPort: main
{{- if .Values.ingress.enabled }}
{{- $host := (urlParse .Values.url).hostname }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "tenure.metadata" $web | nindent 2 }}
  annotations: {{ toJson .Values.ingress.annotations }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ . }}
  {{- end }}
  tls: [{hosts: [{{ quote $host }}], secretName: {{ quote .Values.ingress.tlsSecret }}}]
  rules:
    - host: {{ quote $host }}
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: {{ include "tenure.name" $web }}, port: {name: http}}}}
{{- end }}
