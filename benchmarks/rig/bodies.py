"""A pod as an API server shows it to a webhook or a watch: a Deployment's, with its defaults filled in."""

from tenants.clusters.labels import Object


def pod(namespace: str, number: int) -> Object:
    def container(name: str, cpu: str) -> Object:
        probe = {
            "httpGet": {"path": "/healthz", "port": 8080, "scheme": "HTTP"},
            "timeoutSeconds": 1,
            "periodSeconds": 10,
        }
        return {
            "name": name,
            "image": f"example.edu/lab/{name}:1.4.2",
            "args": ["--config", "/etc/app/config.yaml", "--workers", "4"],
            "ports": [{"containerPort": 8080, "protocol": "TCP"}],
            "env": [{"name": f"SETTING_{n}", "value": f"value-{n}"} for n in range(8)],
            "resources": {"requests": {"cpu": cpu, "memory": "8Mi"}, "limits": {"memory": "1Gi"}},
            "volumeMounts": [{"name": "token", "readOnly": True, "mountPath": "/var/run/secrets/kubernetes.io"}],
            "livenessProbe": probe,
            "readinessProbe": probe,
            "terminationMessagePath": "/dev/termination-log",
            "terminationMessagePolicy": "File",
            "imagePullPolicy": "IfNotPresent",
        }

    containers = [container("app", "10m"), container("exporter", "5m")]
    fields = {f'k:{{"name":"{c["name"]}"}}': {f"f:{key}": {} for key in c} for c in containers}
    token = {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}}
    return {
        "kind": "Pod",
        "apiVersion": "v1",
        "metadata": {
            "name": f"web-6d4cf56db6-{number:x}",
            "generateName": "web-6d4cf56db6-",
            "namespace": namespace,
            "uid": f"{number:08x}-5f3a-4c1e-9a57-0b6c2d1e8f90",
            "creationTimestamp": "2027-01-01T00:00:00Z",
            "labels": {"app": "web", "pod-template-hash": "6d4cf56db6"},
            "ownerReferences": [{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web-6d4cf56db6", "uid": "u"}],
            "managedFields": [{"manager": "kube-controller-manager", "fieldsV1": {"f:spec": {"f:containers": fields}}}],
        },
        "spec": {
            "containers": containers,
            "volumes": [{"name": "token", "projected": {"sources": [token], "defaultMode": 420}}],
            "restartPolicy": "Always",
            "terminationGracePeriodSeconds": 30,
            "dnsPolicy": "ClusterFirst",
            "serviceAccountName": "default",
            "schedulerName": "default-scheduler",
            "tolerations": [
                {
                    "key": f"node.kubernetes.io/{why}",
                    "operator": "Exists",
                    "effect": "NoExecute",
                    "tolerationSeconds": 300,
                }
                for why in ("not-ready", "unreachable")
            ],
            "priority": 0,
        },
        "status": {"phase": "Pending", "qosClass": "Burstable"},
    }


def review(found: Object) -> Object:
    resource = {"group": "", "version": "v1", "resource": "pods"}
    user = {"username": "system:serviceaccount:kube-system:replicaset-controller", "groups": ["system:authenticated"]}
    request = {"uid": found["metadata"]["uid"], "resource": resource, "operation": "CREATE", "userInfo": user}
    request |= {"namespace": found["metadata"]["namespace"], "object": found, "oldObject": None, "dryRun": False}
    return {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}
