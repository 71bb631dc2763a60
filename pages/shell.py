"""What every page shares: its title bar, its style and the navigation."""

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from gradview.core.paths import PAGES
from pages.common.frame import run_page
from pages.common.places import HELP, HOME, MENU, Place

st.set_page_config(
    layout="wide", page_icon=str(PAGES / "common/icon.svg"), initial_sidebar_state=330
)
st.logo(str(PAGES / "common/logo.svg"))
styles = (PAGES / f"common/{name}.css" for name in ("colours", "page", "text", "holder"))
st.html(f"<style>{''.join(style.read_text('utf-8') for style in styles)}</style>")

places: dict[str, Place] = {}


def page_for(place: Place, *, is_default: bool = False, is_listed: bool = True) -> StreamlitPage:
    places[title := f"{place.name}: {place.purpose}"] = place
    return st.Page(
        f"{place.path}/page.py",
        title=title,
        url_path="home" if is_default else place.path,
        default=is_default,
        visibility="visible" if is_listed else "hidden",
    )


# The default page has no path of its own, so it has a twin that links can name. One of them shows.
came_by_name = (st.context.url or "").endswith(f"/{HOME.path}")
menu = {
    group: [page_for(place, is_listed=place != HOME or came_by_name) for place in members]
    for group, members in MENU.items()
}
menu["Learn"][:0] = [
    page_for(HOME, is_default=True, is_listed=not came_by_name),
    page_for(HELP, is_listed=False),
]
page = st.navigation(menu, position="top")
place = places[page.title]
st.set_page_config(page_title=f"{place.name} · gradview")
if place != HELP:
    st.html(f'<a class="gv-help" href="help?topic={place.guide}" target="_blank">Help</a>')
run_page(place.name, page.run)
