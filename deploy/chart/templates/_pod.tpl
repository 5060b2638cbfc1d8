{{/* Each of these takes (dict "top" $ "part" NAME), where NAME is a key of the values such as "web". */}}

{{- define "tenure.name" -}}
{{ .top.Release.Name }}-{{ .part }}
{{- end }}

{{- define "tenure.selector" -}}
app.kubernetes.io/name: tenure
app.kubernetes.io/instance: {{ .top.Release.Name | quote }}
app.kubernetes.io/component: {{ .part }}
{{- end }}

{{- define "tenure.metadata" -}}
name: {{ include "tenure.name" . }}
namespace: {{ .top.Release.Namespace }}
labels:
  {{- include "tenure.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .top.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .top.Release.Service }}
{{- end }}

{{/* A pod's spec, ending in its one container so that the caller can add to that. */}}
{{- define "tenure.pod" -}}
{{- $values := .top.Values -}}
{{- if not (or (eq .top.Release.Namespace "tenure-system") $values.allowAnyNamespace) -}}
{{- fail "Install into tenure-system, which Tenure's webhooks never select, or set allowAnyNamespace." -}}
{{- end -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  fsGroup: 10001
  seccompProfile: {type: RuntimeDefault}
imagePullSecrets: {{ toJson $values.image.pullSecrets }}
priorityClassName: {{ $values.priorityClassName | quote }}
nodeSelector: {{ toJson $values.nodeSelector }}
tolerations: {{ toJson $values.tolerations }}
volumes:
  - {name: data, emptyDir: {}}
  - {name: tmp, emptyDir: {}}
  - name: authority
    secret:
      secretName: {{ $values.secrets.authority }}
      defaultMode: 0440
      {{- /* Admission signs with the key, and `tenure authority` is run in a worker. */}}
      {{- if not (has .part (list "admission" "worker")) }}
      items: [{key: ca.crt, path: ca.crt}]
      {{- end }}
containers:
  - name: {{ .part }}
    image: "{{ required "Set image.repository." $values.image.repository }}:{{ $values.image.tag | default .top.Chart.AppVersion }}"
    securityContext:
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities: {drop: [ALL]}
    resources: {{ toJson (get $values .part).resources }}
    volumeMounts:
      - {name: data, mountPath: /data}
      - {name: tmp, mountPath: /tmp}
      - {name: authority, mountPath: /etc/tenure/authority, readOnly: true}
    {{- $needed := dict "REDIS_URL" $values.secrets.stores }}
    {{- /* Admission gets Redis and nothing else. */}}
    {{- if ne .part "admission" }}
    {{- $needed = merge $needed (dict "DATABASE_URL" $values.secrets.stores "SECRET_KEY" $values.secrets.keys "TENURE_ENCRYPTION_KEYS" $values.secrets.keys) }}
    envFrom:
      - secretRef: {name: {{ $values.secrets.stores }}}
      - secretRef: {name: {{ $values.secrets.keys }}}
    {{- end }}
    env:
      - {name: TENURE_DIR, value: /data}
      - {name: TENURE_TLS_DIR, value: /etc/tenure/authority}
      - {name: TENURE_URL, value: {{ required "Set url." $values.url | quote }}}
      - {name: TENURE_ADMISSION_URL, value: {{ required "Set admissionUrl." $values.admissionUrl | quote }}}
      {{- /* Named one by one so that a pod will not start without them: it would make its own, and lose them. */}}
      {{- range $name, $secret := $needed }}
      - {name: {{ $name }}, valueFrom: {secretKeyRef: {name: {{ $secret }}, key: {{ $name }}}}}
      {{- end }}
      {{- range $name, $value := $values.settings }}
      - {name: {{ $name | quote }}, value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}}
      {{- end }}
{{- end }}
