from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser import chromium


def test_the_trip_to_the_provider_works_in_chromium(campus, provider, live_server, settings):
    settings.TENURE_URL = live_server.url
    provider.knows("s1", email="student@example.edu", email_verified=True)
    with chromium() as browser:
        page = browser.new_page()
        # The mock provider's page names a stylesheet on another host.
        page.route(lambda url: not url.startswith((live_server.url, provider.issuer)), lambda route: route.abort())
        errors = []
        page.on("console", lambda said: said.type == "error" and errors.append(said.text))

        page.goto(f"{live_server.url}/accounts/login/?next=/accounts/logout/")
        page.get_by_text("Use a local password").click()
        findings = [found["id"] for found in Axe().run(page).response["violations"]]
        assert (errors, findings) == ([], [])

        page.get_by_role("link", name="Sign in with Sample University").click()
        page.locator("input[name=sub]").fill("s1")
        page.keyboard.press("Enter")
        expect(page.get_by_text("You are signed in as student@example.edu")).to_be_visible()
