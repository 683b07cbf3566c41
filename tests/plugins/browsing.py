"""What a visitor does on a page of the workbench, and what they should see."""

from places import ROOT
from playwright.sync_api import expect

CASES = ROOT / "tests" / "cases" / "workbench"


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def follow(within, name):
    within.get_by_role("link", name=name, exact=True).first.click()


def go(page, section):
    follow(page.get_by_role("navigation", name="Sections"), section)


def choose(page, file, name=None):
    """Give the page's drop zone one of the cases, or a table."""
    if name:
        file = {"name": name, "mimeType": "text/csv", "buffer": file.to_csv(index=False).encode()}
    page.get_by_label("Drop ").set_input_files(file if name else CASES / file)


def says(page, text, where="main"):
    expect(page.locator(where)).to_contain_text(text)


def says_once_read(page, text):
    """A page may show the earlier figures while the store's latest change is being read."""
    expect(page.locator("h1")).not_to_have_text("One moment")
    while "is still being read" in page.content():
        page.reload()
    says(page, text)


def field(page, name):
    return page.locator(f"main [name='{name}']:not([type=hidden])").first


def fits_a_phone(page):
    wide = page.viewport_size
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 375, page.url
    controls = page.locator("input:not([type=hidden]), select, textarea")
    assert controls.evaluate_all("all => all.filter(it => !it.labels.length).length") == 0, page.url
    page.set_viewport_size(wide)
