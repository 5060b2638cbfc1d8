"""The pages in Chromium."""

import pytest
from playwright.sync_api import expect

from tenants.budgets.rates import set_rate
from tenants.org.access import SYSTEM
from tests.browser import DESKTOP, PHONE, chromium, flaws, tab
from tests.portal.web.scene import signed_in
from tests.portal.web.table import ROUTES, address

pytestmark = pytest.mark.django_db(transaction=True)


def session_of(user):
    return signed_in(user).cookies["sessionid"].value


@pytest.mark.parametrize(("scheme", "size"), [("light", DESKTOP), ("dark", PHONE)], ids=["light", "dark phone"])
def test_every_page_is_clean_and_accessible(live_server, scene, scheme, size):
    pages = [name for name, route in ROUTES.items() if route.is_page and not route.is_button]
    session = session_of(scene.operator)
    urls = [address(scene, name) for name in pages if "operator" in ROUTES[name].allowed]
    found = []
    with chromium() as browser, tab(browser, live_server.url, session, scheme, size) as page:
        for url in urls:
            assert page.goto(url).ok, url
            found += flaws(page)
        page.goto(address(scene, "tenant-quota"))
        page.get_by_label("CPU limit").fill("1")
        page.keyboard.press("Enter")
        expect(page.get_by_text("4 in use, so it cannot grow")).to_be_visible()
        found += flaws(page)
    assert found == []


def test_the_tree_the_picker_and_the_theme_work_by_keyboard(live_server, scene):
    session = session_of(scene.operator)
    with chromium() as browser, tab(browser, live_server.url, session) as page:
        page.goto("/tenants/")
        vision = page.get_by_role("link", name="Vision Lab")
        for name in ("Science", "Physics"):
            page.get_by_label(f"Sub-tenants of {name}").press("Enter")
        expect(vision).to_be_visible()
        page.get_by_label("Sub-tenants of Science").press("Enter")
        expect(vision).to_be_hidden()
        expect(page.get_by_role("link", name="Humanities")).to_be_visible()
        page.get_by_label("Sub-tenants of Science").press("Enter")
        expect(vision).to_be_visible()

        page.get_by_label("Find a tenant").fill("hist")
        expect(page.locator("tbody th")).to_have_text(["HistoryOrganisation / Humanities"])
        assert "q=hist" in page.url

        page.goto("/people/")
        page.get_by_label("Search for a tenant").press_sequentially("human")
        expect(page.locator("tbody th a")).to_have_text(["historian@example.edu"])

        page.get_by_role("button", name="Dark").press("Enter")
        page.reload()
        expect(page.locator("html")).to_have_attribute("data-bs-theme", "dark")


def test_a_branch_can_be_unfolded_the_instant_that_it_appears(live_server, scene):
    session = session_of(scene.operator)
    with chromium() as browser, tab(browser, live_server.url, session) as page:
        page.goto("/tenants/")
        page.evaluate(
            """() => new MutationObserver((_, observer) => {
                const button = document.querySelector("[aria-label='Sub-tenants of Physics']");
                if (button) { observer.disconnect(); button.click(); }
            }).observe(document.body, {childList: true, subtree: true})"""
        )
        page.get_by_label("Sub-tenants of Science").click()
        expect(page.get_by_role("link", name="Vision Lab")).to_be_visible()


def test_a_branch_that_failed_to_load_folds_again_and_loads_at_the_next_press(live_server, scene):
    session = session_of(scene.operator)
    with chromium() as browser:
        page = browser.new_page(base_url=live_server.url)  # not a `tab`, which allows no request to fail
        page.context.add_cookies([{"name": "sessionid", "value": session, "url": live_server.url}])
        page.goto("/tenants/")
        page.route("**/branch/*", lambda route: route.abort(), times=1)
        science = page.get_by_label("Sub-tenants of Science")
        science.click()
        expect(page.get_by_text("did not load")).to_be_visible()
        expect(science).to_have_attribute("aria-expanded", "false")
        for _ in range(3):
            science.click()
        expect(page.get_by_role("link", name="Physics")).to_have_count(1)


def test_the_form_that_asks_for_more_prices_what_is_typed(live_server, scene):
    set_rate(actor=SYSTEM, cluster=scene.cluster, resource="cpu", price_per_hour="0.02")
    session = session_of(scene.student)
    with chromium() as browser, tab(browser, live_server.url, session) as page:
        page.goto(address(scene, "request-new"))
        estimate = page.get_by_role("region", name="What it could cost")
        expect(estimate).to_contain_text("87.60")  # the 6 CPUs that would have let the refused pod in
        page.get_by_label("CPU limit").fill("10")
        expect(estimate).to_contain_text("146.00")
        page.get_by_label("CPU limit").fill("ten")
        expect(estimate).to_be_hidden()
