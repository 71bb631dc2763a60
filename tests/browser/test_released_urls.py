"""Every released URL opens its page."""

import pytest

from compat.urls import URLS

pytestmark = pytest.mark.browser


@pytest.mark.parametrize(("url", "title", "text"), URLS, ids=[url for url, *_ in URLS])
def test_the_url_opens_its_page(visit, url, title, text):
    from playwright.sync_api import expect

    page = visit(url).page
    expect(page).to_have_title(f"{title} · gradview")
    expect(page.locator("body")).to_contain_text(text)
