"""The main job as people do it, in Chromium, on the sample university and a real control plane."""

import json
import re
import subprocess

from playwright.sync_api import expect

from portal.local.programs import program
from portal.local.seed.workloads import pod
from portal.local.site import eventually
from tests.browser import chromium, flaws, tab

SAMPLE = "sample"


def sign_in(page, site, email):
    page.goto("/")
    page.locator("[name=login]").fill(email)
    page.locator("[name=password]").fill(site.demo.details["login"]["password"])
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Hello")).to_be_visible()


def test_a_student_is_refused_finds_out_why_asks_and_is_admitted(site, tmp_path):
    kubeconfig, big = tmp_path / "kubeconfig", {"apiVersion": "v1", "kind": "Pod"} | pod("vision", "big", "2")

    def create_pod():
        command = [program("kubectl"), "--kubeconfig", kubeconfig, "--cache-dir", tmp_path, "create", "-f", "-"]
        return subprocess.run([*command, "--validate=false"], input=json.dumps(big), capture_output=True, text=True)

    with chromium() as browser, tab(browser, site.demo.url) as student, tab(browser, site.demo.url) as admin:
        sign_in(student, site, "student@example.edu")
        student.get_by_role("main").get_by_role("link", name="Get to work").click()
        with student.expect_download() as download:
            student.get_by_role("button", name="Download kubeconfig").click()
        download.value.save_as(kubeconfig)
        assert "only 1 is left in Vision Lab" in create_pod().stderr

        why = student.get_by_role("link", name="See why")
        eventually(lambda: student.goto("/") and why.count(), pause=0.3)
        why.click()
        expect(student.get_by_text("cpu: 2 requested, but only 1 is left in Vision Lab")).to_be_visible()
        expect(student.locator(".binds")).to_contain_text(re.compile(r"Vision Lab\s+Binds\s+4 of\s+5"))
        assert flaws(student) == []
        student.get_by_role("link", name="Request more").click()
        expect(student.get_by_label("CPU limit")).to_have_value("6")
        student.get_by_label("What is it for?").fill("One more training run")
        student.get_by_role("button", name="Send request").click()
        expect(student.get_by_text("Waiting for Sample Quota Admin")).to_be_visible()

        sign_in(admin, site, "quota@example.edu")
        admin.get_by_role("listitem").filter(has_text="Vision Lab").get_by_role("link", name="Decide").click()
        assert flaws(admin) == []
        admin.get_by_role("button", name="Approve").click()
        expect(admin.get_by_text("The request was approved.")).to_be_visible()

        eventually(lambda: create_pod().returncode == 0, pause=0.3)
        student.get_by_role("link", name="Notifications").click()
        expect(student.get_by_text("Sample Quota Admin approved your request for Vision Lab")).to_be_visible()
        student.goto("/")
        expect(student.get_by_text("6 of 6 used")).to_be_visible()
