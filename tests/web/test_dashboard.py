import http.server
import threading

import msgspec
import pytest
from playwright.sync_api import expect, sync_playwright

from aislewise.cli.simulation.shop import START, Recipe, SimulatedShop
from aislewise.schemas.settings import Settings
from aislewise.schemas.settings.serve import ServeSettings
from aislewise.schemas.times import DAY
from tests.scenario import bought_by, item
from tests.web.serving import CHROMIUM, MARKUP, serve_here, small_shop

pytestmark = pytest.mark.browser
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(**CHROMIUM)


@pytest.fixture
def page(browser):
    page, errors = browser.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert not errors


@pytest.fixture
def server():
    with serve_here(small_shop()) as client:
        yield client


def tab_to(page, target):
    for _ in range(30):
        if target.evaluate("node => node === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"The keyboard doesn't reach {target}.")


def test_search_and_override_by_keyboard_alone(server, page):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(server.url)
    rows = page.locator("#items > li")
    expect(rows).to_have_count(5)
    tab_to(page, page.get_by_label("Search items"))
    page.keyboard.type("v-neck")
    expect(rows).to_have_count(2)
    expect(rows.first).to_contain_text("50 of its 52 buyers of known gender are women")

    button = page.get_by_role("button", name="Override tee-w")
    tab_to(page, button)
    server.feed(bought_by("tee-m", men=60))
    expect(page.locator("#items")).to_contain_text("60 of its 61 buyers")
    expect(button).to_be_focused()

    for key in ("Enter", "n", "Tab"):
        page.keyboard.press(key)
    page.keyboard.type("Sold as unisex\n")
    expect(page.locator("#override-outcome")).to_have_text("Saved: tee-w is set to neutral.")
    expect(page.locator("#items")).to_contain_text("It was set to neutral: Sold as unisex.")
    expect(page.locator("#flips li").first).to_have_text("White V-Neck Teefemale→neutral")
    assert all(url.startswith(server.url) for url in asked)


def test_conflicts_lifting_and_a_recommendation_on_a_phone(server, page):
    server.post("/v1/override", item_id="tee-w", tag="male")
    server.feed([item("long", "W" * 300, gender="male"), *bought_by("long", women=60)])
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(server.url)
    conflicts = page.locator("#conflicts > li")
    expect(conflicts).to_have_count(4)
    conflicts.get_by_role("button", name="Override tee-w").click()
    page.locator("#override select").select_option(label="Lift the override")
    page.get_by_role("button", name="Save").click()
    expect(conflicts).to_have_count(3)

    page.get_by_label("Item id", exact=True).fill("tee-x")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#override-outcome")).to_have_text("No item has that id.")

    page.get_by_label("With the id").fill("m55")
    page.get_by_label("Item ids, one a line").fill("tee-w\nmug\n")
    page.get_by_role("button", name="Filter").click()
    expect(page.locator("#answer .place")).to_have_text(["Removed", "Kept, 1"])
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_markup_stays_text(server, page):
    page.goto(server.url)
    page.get_by_label("Search items").fill("onerror")
    expect(page.locator("#items .title")).to_have_text([MARKUP])
    server.feed([item("marked", gender="male")])
    server.post("/v1/override", item_id="marked", tag="female", author=MARKUP, reason=MARKUP)
    page.get_by_label("With the id").fill("<i>")
    page.get_by_label("Item ids, one a line").fill("marked\nmug")
    page.get_by_role("button", name="Filter").click()
    for place in ("#items", "#conflicts", "#flips", "#answer"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    assert page.locator("main img").count() == 0
    assert page.evaluate("window.ran") is None


def test_an_alert_appears_on_the_open_page_with_its_movers(page):
    shop = SimulatedShop(Recipe(users=2_000, items=40, visits_a_day=1_000))
    for product in shop.products.values():
        product.title += MARKUP
    with serve_here(map(msgspec.json.encode, shop.history(days=5))) as server:
        page.goto(server.url)
        expect(page.locator("#histogram .threshold")).to_have_count(2)
        expect(page.locator("#histogram path.reference")).to_have_count(1)
        expect(page.get_by_role("alert")).to_be_hidden()
        moved = shop.change_sides(0.2)
        for day in (5, 6):
            server.feed(map(msgspec.json.encode, shop.day(START + day * DAY)))
        expect(page.get_by_role("alert")).to_contain_text("Drift alert")
        expect(page.locator("#moved-chart .flag")).to_have_count(1)
        named = page.locator("#movers .id").all_inner_texts()
        assert len(set(named) & set(moved)) > len(moved) / 2
        expect(page.locator("#movers .title").first).to_contain_text(MARKUP)
        assert 'aislewise_drift_alert{client="default"} 1' in server.get("/metrics").body

        tab_to(page, page.get_by_label("Window", exact=True))
        page.keyboard.press("End")
        expect(page.locator("#movers-note")).to_contain_text("1 Jan: 0 named")


def test_a_token_is_asked_for_and_a_reader_cannot_override(page):
    tokens = ServeSettings(read_token="read-" * 4, change_token="change-" * 4)
    with serve_here(small_shop(), Settings(serve=tokens)) as server:
        page.goto(server.url)
        page.get_by_label("Token").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.locator("#sign-in")).to_contain_text("not known")
        page.get_by_label("Token").fill(tokens.read_token)
        page.keyboard.press("Enter")
        expect(page.get_by_role("button", name="Save")).to_be_disabled()

        page.goto(f"{server.url}/#token={tokens.change_token}")
        expect(page.get_by_role("button", name="Save")).to_be_enabled()
        page.get_by_label("Client").select_option("other")
        expect(page.get_by_role("button", name="Override secret")).to_be_visible()
        assert page.url == f"{server.url}/?client=other"
    expect(page.locator("#connection")).to_contain_text("Not connected")


class _BlankPage(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n<body>")


FROM_ANOTHER_PAGE = """async (url) => {
  const body = JSON.stringify({user_id: "f1"});
  const json = {"Content-Type": "application/json"};
  const read = (...call) => fetch(...call).then((answer) => answer.text(), () => "");
  const embed = (name, src) => new Promise((done) => document.body.append(Object.assign(
    document.createElement(name), {src, onload: () => done(name), onerror: () => done("")})));
  await embed("iframe", url);
  return Promise.all([
    read(`${url}/v1/user?user_id=f1`),
    read(`${url}/v1/erase`, {method: "POST", body, headers: json}),
    read(`${url}/v1/erase`, {method: "POST", body, mode: "no-cors"}),
    embed("script", `${url}/v1/user?user_id=f1`),
  ]);
}"""


def test_a_page_of_another_origin_gets_nothing(server, page):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), _BlankPage) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}")
        got = page.evaluate(FROM_ANOTHER_PAGE, server.url)
        other.shutdown()
    assert got == [""] * 4
    assert page.frames[1].locator("#dashboard").count() == 0
    assert server.get("/v1/user", user_id="f1").status == 200
    assert 'operation="erase",status="403"' in server.get("/metrics").body
