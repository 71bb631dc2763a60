"""The manual inside the playground."""

import re

from support.environment import ROOT
from support.headless import html_of, open_page
from support.playground import MENU


def test_every_page_has_a_guide_and_its_links_stay_in_the_playground():
    for guide in {place.guide for places in MENU.values() for place in places}:
        page = open_page("help", topic=guide)
        assert "gv-message" not in html_of(page), guide
        text = page.main.markdown[0].value
        assert not re.search(r"\]\([^)]*\.md", text), guide
        for topic in re.findall(r'href="help\?topic=([^"#]+)', text):
            assert (ROOT / "docs" / f"{topic}.md").is_file(), topic


def test_a_topic_outside_the_manual_is_refused():
    assert "a topic that is not here" in html_of(open_page("help", topic="../README"))
