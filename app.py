"""The playground. Start it with `gradview`, or with `streamlit run app.py`."""

import sys
from pathlib import Path

import streamlit as st

PAGES = Path(__file__).resolve().parent / "pages"
sys.path.insert(0, str(PAGES))

from widgets.server import routes, warm_up  # noqa: E402

# Navigation lives in the shell: beside a pages/ folder, a deep link would skip this file.
app = st.App(PAGES / "shell.py", routes=routes(), lifespan=warm_up)
