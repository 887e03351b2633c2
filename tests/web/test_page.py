"""The page, in Chromium, against real servers. Any console error fails a test."""

import json
import os
import re
import subprocess
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.needs import program
from tests.web.guarded import CREDIT, KEY, LIMITS, MARKUP

expect.set_options(timeout=60_000)

# A script can make a file event, but only with the browser's own DataTransfer.
SEND_FILE = """([kind, name, bytes]) => {
  const carried = new DataTransfer();
  carried.items.add(new File([new Uint8Array(bytes)], name));
  const options = {bubbles: true, cancelable: true, dataTransfer: carried, clipboardData: carried};
  const event = kind === "paste" ? new ClipboardEvent(kind, options) : new DragEvent(kind, options);
  return !document.activeElement.dispatchEvent(event);
}"""


def settled(page, heading=None):
    if heading:
        expect(page.locator("#answer h1")).to_have_text(heading)
    expect(page.locator("#answer")).to_have_attribute("aria-busy", "false")


def visit(page, url):
    page.goto(url)
    settled(page)


def shown(page):
    """The paths of the pictures on the page, in order."""
    titles = page.locator(".ranked .tile").evaluate_all("tiles => tiles.map(tile => tile.title)")
    return [title.removeprefix("Pictures like ") for title in titles]


def paths(answer):
    return [match["path"] for match in answer["results"][0]["matches"]]


def run_curl_line(page, folder=None, **variables):
    program("curl")
    line, variables = page.locator("#curl").text_content(), os.environ | variables
    done = subprocess.check_output(line, shell=True, cwd=folder, env=variables | {"no_proxy": "*"})
    return json.loads(done)


def send_file(page, kind, name, data):
    assert page.evaluate(SEND_FILE, [kind, name, list(data)]), "the browser would open the file"


def unlock(page, key=KEY):
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")


def test_a_word_shows_its_pictures_and_what_they_lean_on(page, server):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    visit(page, server.url)
    expect(page.get_by_label("Examples").get_by_role("link")).to_have_count(6)
    page.keyboard.type("jealousy\n")
    settled(page, "jealousy")
    assert page.url == f"{server.url}/?text=jealousy"
    expect(page.locator(".badge")).to_have_text("Never seen")
    answer = run_curl_line(page)
    assert shown(page) == paths(answer) and len(shown(page)) == 21
    page.locator(".tile img").first.evaluate("picture => picture.decode()")

    nearest = answer["results"][0]["explanation"]["nearest_words"][0]["word"]
    page.get_by_label("Leans on").get_by_role("link").first.click()
    settled(page, nearest)
    expect(page.locator(".badge")).to_have_text("Seen before")
    page.go_back()
    settled(page, "jealousy")
    expect(page.get_by_label("Word or phrase")).to_have_value("jealousy")
    assert {urlsplit(url).netloc for url in asked} == {urlsplit(server.url).netloc}


def test_terms_are_added_and_subtracted_and_the_address_holds_them(page, server):
    visit(page, f"{server.url}/?text=horse")
    for term, button in (("stripes", "Add"), ("brown", "Subtract")):
        page.get_by_label("Another term").fill(term)
        page.get_by_role("button", name=button).click()
    query = "?text=horse&plus=stripes&minus=brown"
    assert page.url == f"{server.url}/{query}"
    settled(page, "horse + stripes − brown")
    page.reload()
    settled(page, "horse + stripes − brown")
    assert shown(page) == paths(server.http.get(f"/v1/predict{query}&k=21").json())
    page.get_by_label("Remove stripes").click()
    settled(page, "horse − brown")
    assert shown(page) == paths(run_curl_line(page))


def test_a_click_on_a_picture_shows_similar_ones(page, server):
    visit(page, f"{server.url}/?text=banana")
    page.get_by_title("Pictures like fruit/1.png").click()
    settled(page, "Like fruit")
    assert re.search(r"\?similar=[0-9a-f]{24}$", page.url)
    assert shown(page) == paths(run_curl_line(page)) and shown(page)[0] == "fruit/1.png"
    page.get_by_role("button", name="More pictures").click()
    expect(page.locator(".tile")).to_have_count(24)
    expect(page.locator(".tile").nth(21)).to_be_focused()
    expect(page.get_by_role("button", name="More pictures")).to_have_count(0)


@pytest.mark.parametrize("way", ["drop", "paste", "choose"])
def test_a_picture_gets_its_labels_and_nearest_words(page, server, pictures, tmp_path, way):
    file = tmp_path / "it's $(a) bus.png"
    file.write_bytes((pictures / "vehicle" / "1.png").read_bytes())
    visit(page, server.url)
    if way == "choose":
        with page.expect_file_chooser() as chooser:
            page.get_by_label("Choose a picture").click()
        chooser.value.set_files(file)
    else:
        send_file(page, way, file.name, file.read_bytes())
    settled(page, file.name)
    [result] = run_curl_line(page, tmp_path)["results"]
    expect(page.locator(".labels .name")).to_have_text([x["label"] for x in result["labels"]])
    expect(page.locator(".words .name")).to_have_text([x["word"] for x in result["words"]])
    assert shown(page)[0] == "vehicle/1.png"
    page.locator(".subject img").evaluate("picture => picture.decode()")
    page.locator(".words a").first.click()
    settled(page, result["words"][0]["word"])
    page.go_back()
    settled(page, file.name)


def test_bad_input_gets_the_servers_message(page, server):
    alert = page.locator("#answer").get_by_role("alert")
    visit(page, f"{server.url}/?text=dog&minus=dog")
    expect(alert).to_contain_text("The terms cancel out")
    send_file(page, "drop", "notes.txt", b"no picture")
    expect(alert).to_contain_text("The file is not a JPEG")
    visit(page, f"{server.url}/?similar=00&k=nonsense")
    expect(alert).to_contain_text("picture")


def test_loading_empty_and_outage_states(page, server, console_errors):
    held = []
    page.route("**/v1/predict", lambda route: held.append(route))
    with page.expect_request("**/v1/predict"):
        page.goto(f"{server.url}/?text=dog")
    expect(page.locator(".placeholder").first).to_be_visible()
    expect(page.get_by_role("status")).to_have_text("Loading")
    held.pop().abort()
    expect(page.locator("#answer")).to_contain_text("The server does not answer")
    page.unroute("**/v1/predict")

    nothing = {"texts": ["dog"], "min_score": 9}
    page.route("**/v1/predict", lambda route: route.continue_(post_data=nothing))
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#answer")).to_contain_text("No pictures")
    assert console_errors == ["Failed to load resource: net::ERR_FAILED"]
    console_errors.clear()


def test_the_keyboard_reaches_everything(page, server):
    def tab_to(target):
        for _ in range(40):
            page.keyboard.press("Tab")
            if target.evaluate("element => element === document.activeElement"):
                return
        pytest.fail(f"Tab never reaches {target}.")

    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    visit(page, f"{server.url}/?text=dog")
    page.keyboard.type("/bus\n")
    settled(page, "bus")
    tab_to(page.get_by_label("Choose a picture"))
    tab_to(page.get_by_label("Another term"))
    page.keyboard.type("red\n")
    settled(page, "bus + red")
    tab_to(page.locator(".tile").first)
    page.keyboard.press("Enter")
    expect(page.locator("#answer h1")).to_contain_text("Like ")
    expect(page.locator("#answer")).to_be_focused()
    tab_to(page.locator("#copy"))
    page.keyboard.press("Enter")
    expect(page.locator("#copy")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == page.locator("#curl").text_content()


def test_it_fits_a_phone_and_follows_dark_mode(page, server, pictures):
    def brightness(part):
        return int(re.findall(r"\d+", page.evaluate(f"getComputedStyle(document.body).{part}"))[0])

    page.set_viewport_size({"width": 320, "height": 640})
    long = "antidisestablishmentarianism" * 3
    similar = server.http.get("/v1/predict?text=dog").json()["results"][0]["matches"][0]["id"]
    for query in ("", f"?text={long}&plus={long}", f"?similar={similar}"):
        visit(page, f"{server.url}/{query}")
        assert page.evaluate("document.documentElement.scrollWidth") == 320
    send_file(page, "drop", long, (pictures / "face" / "0.png").read_bytes())
    settled(page, long)
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    assert brightness("backgroundColor") > 200 > 60 > brightness("color")
    page.emulate_media(color_scheme="dark")
    assert brightness("backgroundColor") < 60 < 200 < brightness("color")


def test_a_key_is_asked_for_and_stays_out_of_every_address(page, guarded_server, console_errors):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(f"{guarded_server.url}/?text=dog")
    unlock(page, "wröng")
    expect(page.get_by_text("The server refused that key.")).to_be_visible()
    assert len(console_errors) == 1 and "401" in console_errors.pop()
    unlock(page)
    settled(page, "dog")
    page.reload()
    settled(page, "dog")
    page.locator(".tile img").first.evaluate("picture => picture.decode()")
    assert shown(page) == paths(run_curl_line(page, WORDSIGHT_API_KEY=KEY))
    assert KEY not in " ".join([*asked, page.url, page.content()])
    send_file(page, "drop", "large.png", bytes(LIMITS["max_picture_bytes"] + 1))
    expect(page.locator("#answer")).to_contain_text("over the limit of 200,000 bytes")


def test_markup_in_a_label_a_file_name_or_a_query_shows_as_text(page, guarded_server, pictures):
    page.goto(guarded_server.url)
    unlock(page)
    settled(page)
    page.get_by_label("Word or phrase").fill(MARKUP)
    page.keyboard.press("Enter")
    settled(page, MARKUP)
    expect(page.locator("#credit")).to_have_text(CREDIT)
    cactus = page.get_by_title(f"Pictures like {MARKUP}/{MARKUP}.png")
    expect(cactus.locator(".name")).to_have_text(MARKUP)
    cactus.click()
    expect(page.locator(".summary .note")).to_have_text(f"{MARKUP}/{MARKUP}.png")
    send_file(page, "drop", f"{MARKUP}.png", (pictures / "face" / "0.png").read_bytes())
    settled(page, f"{MARKUP}.png")
    expect(page.locator("[onerror], img[src='x']")).to_have_count(0)


def test_the_page_is_served_under_a_strict_policy_and_with_its_own_files_only(server):
    policy = server.http.get("/").headers["content-security-policy"]
    assert policy.startswith("default-src 'none'") and not re.search(r"unsafe|\*|http", policy)
    for name in ("absent.js", "..%2Fpage.py", "index.html"):
        assert server.http.get(f"/assets/{name}").json()["error"]["code"] == "not_found"
