from tenants.quota.queries import standings
from tests.cast import pod


def test_the_level_with_least_room_binds(campus):
    campus.quota(campus.physics, 10, None)
    campus.quota(campus.vision, 8)
    campus.sync(pod("optics", "a", "6"), pod("vision", "b", "1500m"))

    cpu = standings([campus.vision], campus.cluster)[campus.vision.pk]["cpu"]

    assert (cpu.limit, cpu.used, cpu.available) == (8000, 1500, 2500)
    assert cpu.limited_by == campus.physics.pk
    assert cpu.enforced


def test_a_figure_is_not_enforced_until_the_ledger_has_it(campus):
    campus.sync()
    campus.quota(campus.physics, 10)

    cpu = standings([campus.vision], campus.cluster)[campus.vision.pk]["cpu"]

    assert (cpu.effective_limit, cpu.available, cpu.enforced) == (10000, 10000, False)
