"""The shared university in the middle of a week's work, and ways to use its pages."""

import html
import re
from datetime import timedelta

from django.test import Client
from django.utils import timezone
from django.utils.html import strip_tags

from tenants.namespaces import refusals
from tenants.namespaces.actions import delete_namespace
from tenants.org.access import SYSTEM
from tenants.org.actions.roles import map_group
from tenants.org.actions.tokens import create_token
from tenants.org.models import User
from tenants.quota import requests
from tenants.quota.models import Allocation, UsageSample
from tests.cast import Campus, acting, pod


class Scene(Campus):
    """Vision Lab uses 4 of its 5 CPUs, and Optics 2, under the 10 of Physics. Each branch has one of everything."""

    def __init__(self):
        super().__init__()
        for tenant, limit in ((self.science, 20), (self.physics, 10), (self.vision, 5), (self.history, 3)):
            self.quota(tenant, limit)
        self.quota(self.vision, "8Gi", resource="memory")
        self.empty = self.tenant(self.vision, "Side project")
        self.closed_ns = delete_namespace(actor=SYSTEM, namespace=self.namespace(self.vision, "finished"))
        self.departed = User.objects.create(email="departed@example.edu", is_active=False)
        self.role = self.student.memberships.get()
        self.mapping = map_group(actor=SYSTEM, group="vision-staff", tenant=self.vision, role="member")
        map_group(actor=SYSTEM, group="history-staff", tenant=self.history, role="member")
        self.token, _ = create_token(actor=acting(self.student), name="laptop")
        create_token(actor=acting(self.historian), name="history-robot")

        boost = self.ask(self.student, self.vision, {"memory": {"limit": "16Gi"}}, timezone.now() + timedelta(days=9))
        requests.approve(actor=acting(self.head), request=boost)
        self.boost = Allocation.objects.get(source="boost")
        self.note = self.student.notifications.get()
        self.asked = self.ask(self.student, self.vision, {"cpu": {"limit": "8"}})
        self.ask(self.historian, self.history, {"cpu": {"limit": "4"}})

        self.sync(pod("vision", "train", "3"), pod("vision-data", "crawl"), pod("optics", "lens", "2"))
        self.refuse(self.vision_ns, self.vision, "big")
        self.refuse(self.history_ns, self.history, "history-ocr")
        then = timezone.now() - timedelta(days=2)
        UsageSample.objects.create(tenant=self.vision, cluster=self.cluster, at=then, used={"cpu": 4500})

    def ask(self, who, tenant, quota, until=None, reason="A deadline"):
        return requests.ask(
            actor=acting(who), tenant=tenant, cluster=self.cluster, quota=quota, reason=reason, until=until
        )

    def refuse(self, namespace, level, name):
        report = {"namespace": namespace.name, "kind": "pods", "name": name, "enforced": True, "level": level.pk}
        message = f"cpu: 2 requested, but only 1 is left in {level}. Ask for more at http://127.0.0.1/"
        figures = {"message": message, "resource": "cpu", "short_by": 1000, "at": timezone.now().timestamp()}
        refusals.store(self.cluster, [report | figures])


def signed_in(user):
    client = Client()
    client.force_login(user)
    return client


def words(response):
    """What a person reads in the page's main part."""
    body = response.text.partition('<main id="main">')[2] or response.text
    return " ".join(html.unescape(strip_tags(body)).split())


def confirmation(response):
    found = re.search(r'name="confirm" value="(\w+)"', response.text)
    return found and found[1]


def submit(client, url, body):
    """Send a form, and confirm it if it shows a preview."""
    response = client.post(url, body)
    if response.status_code == 200 and (digest := confirmation(response)):
        return client.post(url, body | {"confirm": digest})
    return response
