"""Profiles and adoption through their forms."""

from django.utils import timezone

from tenants.namespaces.models import Profile
from tests.portal.web.profiles.routes import PROFILE
from tests.portal.web.scene import signed_in, submit, words


def test_a_profile_comes_back_into_its_form_as_it_was_typed(scene):
    client = signed_in(scene.operator)
    typed = {"default_requests": "cpu = 0.5\r\nmemory=1Gi", "roles": "viewer=\r\nadmin=view, tenure-member"}
    submit(client, "/profiles/new/", PROFILE | typed | {"cluster": "main", "labels": "team=${tenant}"})

    profile = Profile.objects.get(name="New")
    assert (profile.cluster, profile.default_requests) == (scene.cluster, {"cpu": "500m", "memory": "1Gi"})
    assert profile.roles == {"viewer": [], "member": ["tenure-member"], "admin": ["tenure-member", "view"]}
    page = client.get(f"/profiles/{profile.pk}/change/").text
    for shown in ("cpu=500m\nmemory=1Gi", "admin=tenure-member, view", "team=${tenant}", 'value="main" selected'):
        assert shown in page


def test_a_slip_is_shown_on_its_field(scene):
    for field, text in (("labels", "no sign"), ("extra_objects", "kind: [")):
        answer = submit(signed_in(scene.operator), "/profiles/new/", PROFILE | {field: text})
        assert list(answer.context["form"].errors) == [field]


def test_the_observed_page_says_what_enforcing_would_have_refused(scene):
    refusal = {"kind": "pods", "name": "big", "message": "cpu: 9 requested", "count": 3, "at": timezone.now()}
    scene.adopted_ns.refusals.create(enforced=False, **refusal)

    page = words(signed_in(scene.operator).get("/adoption/observed/"))

    assert "inherited Organisation on main 3 times" in page
    assert "pods/big in inherited cpu: 9 requested" in page
    assert "history-ocr" not in page
