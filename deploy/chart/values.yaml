# docs/deployment.md has the steps.

image:
  repository: ""  # required: where you pushed what deploy/Containerfile builds
  tag: ""         # default: the chart's appVersion
  pullSecrets: []

url: ""           # required: where people reach the dashboard, such as https://tenure.example.edu
admissionUrl: ""  # required: where every cluster's API server reaches the admission Service

# The names of Secrets that you make first. The chart holds no secret and makes none, so an upgrade cannot change a key.
secrets:
  stores: tenure-stores        # DATABASE_URL and REDIS_URL, and any other setting that is secret
  keys: tenure-keys            # from `tenure secrets`
  authority: tenure-authority  # from `tenure secrets`

# More of docs/settings.md, such as TIME_ZONE or TENURE_OIDC_ISSUER.
settings:
  TENURE_LOG_REQUESTS: "true"

# Tenure's webhooks never select tenure-system, whatever its labels, so there Tenure cannot come to wait on itself.
# Set this to install elsewhere, and never let a tenant adopt that namespace.
allowAnyNamespace: false
listenAddress: 0.0.0.0  # "::" for IPv6
priorityClassName: ""
nodeSelector: {}
tolerations: []
podAnnotations: {}

web:
  replicas: 2
  port: 8000
  processes: 1
  resources: {requests: {cpu: 250m, memory: 256Mi}, limits: {memory: 1Gi}}
admission:
  replicas: 2
  port: 8443
  processes: 1
  resources: {requests: {cpu: 500m, memory: 128Mi}, limits: {memory: 512Mi}}
  # An API server does not use the cluster's DNS. Give the Service a fixed clusterIP, or make it a LoadBalancer.
  service: {type: ClusterIP, clusterIP: "", annotations: {}, loadBalancerSourceRanges: []}
worker:
  replicas: 2
  port: 8081
  threads: 32  # keep it above the number of clusters
  resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 2Gi}}
beat:
  replicas: 2  # every task can be repeated, so a second beat is harmless
  port: 8082
  resources: {requests: {cpu: 10m, memory: 128Mi}, limits: {memory: 256Mi}}
observer:
  replicas: 2  # one watches a cluster, and the other stands by
  port: 8083
  resources: {requests: {cpu: 250m, memory: 256Mi}, limits: {memory: 2Gi}}
migrations:
  resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 1Gi}}

ingress:
  enabled: false
  className: ""
  annotations: {}
  tlsSecret: ""

# A ServiceMonitor, and a PrometheusRule of alerts.yaml. They need the Prometheus Operator.
monitoring:
  enabled: false
  labels: {}
