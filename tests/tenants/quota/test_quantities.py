import pytest
from hypothesis import given
from hypothesis import strategies as st
from kubernetes.utils import parse_quantity

from tenants.org.errors import BadInput
from tenants.quota import figures, resources
from tenants.quota.quantities import LARGEST, canonical, parse, readable, thousandths


@pytest.mark.parametrize(
    ("resource", "typed", "amount", "written"),
    [
        ("cpu", "0.5", 500, "500m"),
        ("cpu", 1.5, 1500, "1500m"),
        ("cpu", 0.1, 100, "100m"),
        ("cpu", "4000m", 4000, "4"),
        ("memory", "1.5Gi", 3 * 2**29, "1536Mi"),
        ("memory", "129e6", 129_000_000, "129M"),
        ("memory", "16 GiB", 2**34, "16Gi"),
        ("memory", 0, 0, "0"),
        ("pods", "1k", 1000, "1000"),
    ],
)
def test_what_people_type_is_kept_exactly(resource, typed, amount, written):
    assert (parse(resource, typed), canonical(resource, amount)) == (amount, written)


def test_three_tenths_are_three_tenths():
    assert 3 * thousandths("0.1") == parse("cpu", 0.3)


@pytest.mark.parametrize(
    ("resource", "typed", "hint"),
    [
        ("cpu", "-1", "Use 0"),
        ("cpu", "NaN", "Write it like"),
        ("cpu", float("inf"), "Write it like"),
        ("cpu", True, "Write it like"),
        ("cpu", "1E", "too large"),
        ("cpu", "1e999999999", "too large"),
        ("cpu", "500M", "500m"),
        ("cpu", "0.0001", "finer"),
        ("cpu", "1Gi", "does not fit"),
        ("memory", "16GB", "16Gi"),
        ("memory", "512", "512Mi"),
        ("memory", "512m", "512Mi"),
        ("nvidia.com/gpu", "0.5", "not whole"),
    ],
)
def test_a_likely_slip_is_a_field_error_with_a_hint(resource, typed, hint):
    with pytest.raises(BadInput, match=hint) as refusal:
        parse(resource, typed)
    assert refusal.value.field == resource


@given(
    st.sampled_from(["cpu", "memory", "pods"]),
    st.integers(2**20, LARGEST)
    | st.builds(lambda n, unit: n * unit, st.integers(2, 4000), st.sampled_from([2**20, 2**30, 10**6, 10**12])),
)
def test_every_amount_makes_the_round_trip_and_kubernetes_reads_it_the_same(resource, amount):
    text = canonical(resource, amount)

    assert parse(resource, text) == amount
    assert parse_quantity(text) * (1000 if resource == "cpu" else 1) == amount


@given(st.sampled_from(["cpu", "memory", "pods"]), st.text("0123456789.eE+- mkMGiB", max_size=8) | st.text())
def test_any_text_is_refused_or_gives_an_amount_that_can_be_written_back(resource, text):
    try:
        amount = parse(resource, text)
    except BadInput:
        return
    assert 0 <= amount <= LARGEST
    assert parse(resource, canonical(resource, amount)) == amount


def test_sentences_use_plain_figures():
    assert [readable("cpu", 39500), readable("cpu", 100_000), readable("memory", 10 * 2**30)] == [
        "39.5",
        "100",
        "10 GiB",
    ]


@pytest.mark.parametrize(
    ("name", "stored", "unit", "kind"),
    [
        ("requests.cpu", "cpu", "MILLICORES", "pods"),
        ("limits.memory", "limits.memory", "BYTES", "pods"),
        ("requests.nvidia.com/gpu", "nvidia.com/gpu", "COUNT", "pods"),
        ("nvidia.com/GPU", "nvidia.com/gpu", "COUNT", "pods"),
        ("requests.hugepages-2Mi", "hugepages-2Mi", "BYTES", "pods"),
        ("requests.storage", "requests.storage", "BYTES", "persistentvolumeclaims"),
        (*["ssd.storageclass.storage.k8s.io/requests.storage"] * 2, "BYTES", "persistentvolumeclaims"),
        ("count/services", "services", "COUNT", "services"),
        ("secrets", "count/secrets", "COUNT", "secrets"),
        ("count/jobs.batch", "count/jobs.batch", "COUNT", "jobs.batch"),
    ],
)
def test_a_resource_has_one_stored_name(name, stored, unit, kind):
    assert (resources.canonical(name), resources.unit_of(stored).name, resources.kind_of(stored)) == (
        stored,
        unit,
        kind,
    )


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("gpu", "nvidia.com/gpu"),
        ("limits.nvidia.com/gpu", "nvidia.com/gpu"),
        ("storage", "requests.storage"),
        ("memroy", "memory"),
        ("cpu@urgent", "cpu"),
        ("count/rolebindings.rbac.authorization.k8s.io", "cannot be limited"),
    ],
)
def test_a_name_that_would_limit_nothing_is_refused_with_a_hint(name, hint):
    with pytest.raises(BadInput, match=hint):
        resources.canonical(name)


@pytest.mark.parametrize(
    "typed",
    [[], {"cpu": "5"}, {"cpu": {"max": 5}}, {"cpu": {}, "requests.cpu": {}}, {f"a.io/r{n}": None for n in range(51)}],
)
def test_figures_of_the_wrong_shape_are_refused(typed):
    with pytest.raises(BadInput):
        figures.parse(typed)
