"""The example alerts, evaluated by Prometheus' own engine over made-up series."""

import json
import re
import subprocess

from tests.deploy.rendering import CHART, needs_promtool


@needs_promtool
def test_each_alert_fires_for_its_own_fault_and_no_other(tmp_path):
    well = {
        'up{job="tenure"}': "1",
        **dict.fromkeys(
            ("tenure_redis_up", "tenure_database_up", "tenure_admission_replicas", "tenure_sweep_alive"), "1"
        ),
        **dict.fromkeys(("tenure_ledger_lag_seconds", "tenure_unsent_mail"), "0"),
        **{f"tenure_{name}_expiry_timestamp_seconds": "99999999" for name in ("authority", "certificate")},
        **{f"tenure_cluster_{name}": "1" for name in ("observed", "counted", "enforcing")},
        **{f"tenure_cluster_{name}": "0" for name in ("failed_namespaces", "unknown_namespaces", "push_failing")},
        'tenure_admission_seconds_bucket{kind="review",le="0.25"}': "0+60",
        'tenure_admission_seconds_bucket{kind="review",le="10"}': "0+60",
        'tenure_admission_seconds_bucket{kind="review",le="+Inf"}': "0+60",
        'tenure_http_seconds_count{status="2xx"}': "0+60",
    }
    faults = [
        ("", {}),
        ("TenureNotScraped", {'up{job="tenure"}': "0"}),
        ("TenureRedisDown", {"tenure_redis_up": "0"}),
        ("TenureDatabaseDown", {"tenure_database_up": "0"}),
        ("TenureAdmissionDown", {"tenure_admission_replicas": "0"}),
        ("TenureAdmissionUnavailable", {'tenure_admission_seconds_count{outcome="unavailable"}': "0+5"}),
        ("TenureAdmissionSlow", {'tenure_admission_seconds_bucket{kind="review",le="0.25"}': "0+50"}),
        ("TenureWorkerStalled", {"tenure_sweep_alive": "0"}),
        ("TenureWorkerStalled", {"tenure_ledger_lag_seconds": "90"}),
        ("TenureWatchSilent", {"tenure_cluster_observed": "0"}),
        ("TenureLedgerIncomplete", {"tenure_cluster_counted": "0"}),
        ("TenureNotEnforcing", {"tenure_cluster_enforcing": "0"}),
        ("TenureClusterBehind", {"tenure_cluster_push_failing": "1"}),
        ("TenureSchedulingBehind", {"tenure_cluster_failed_parts": "1"}),
        ("TenureNamespacesNeedAttention", {"tenure_cluster_unknown_namespaces": "1"}),
        ("TenureWebErrors", {'tenure_http_seconds_count{status="5xx"}': "0+10"}),
        ("TenureMailStuck", {"tenure_unsent_mail": "3"}),
        ("TenureCertificateExpiring", {"tenure_authority_expiry_timestamp_seconds": "86400"}),
    ]
    firing = 'count by (alertname) (ALERTS{alertstate="firing"})'
    cases = [
        {
            "interval": "1m",
            "input_series": [
                {"series": series, "values": f"{value}{'' if '+' in value else '+0'}x70"}
                for series, value in (well | fault).items()
            ],
            "promql_expr_test": [
                {
                    "expr": firing,
                    "eval_time": "65m",
                    "exp_samples": [{"labels": f'{{alertname="{alert}"}}', "value": 1}] if alert else [],
                }
            ],
        }
        for alert, fault in faults
    ]
    (tmp_path / "cases.yaml").write_text(json.dumps({"rule_files": [str(CHART / "alerts.yaml")], "tests": cases}))
    subprocess.run(["promtool", "test", "rules", tmp_path / "cases.yaml"], check=True)
    assert {alert for alert, _ in faults[1:]} == set(re.findall(r"alert: (\w+)", (CHART / "alerts.yaml").read_text()))
