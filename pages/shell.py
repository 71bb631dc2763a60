"""What every page shares: its title bar, its style and the navigation."""

from functools import partial

import streamlit as st

from gradview.core.errors import GradviewError
from widgets.address import note_arrival
from widgets.messages import problem
from widgets.server import STATIC

st.set_page_config(layout="wide", page_icon=str(STATIC / "icon.svg"), initial_sidebar_state=330)
st.logo(str(STATIC / "logo.svg"))
st.html(STATIC / "page.css")

# The default page has no path of its own, so it has a twin that links can name. One of them shows.
came_by_name = (st.context.url or "").endswith("/resample_grad")
resample_grad = partial(st.Page, "resample_grad.py", title="ResampleGrad")
lessons = st.Page("learn.py", title="Lessons", url_path="lessons")
pages = [
    resample_grad(
        url_path="home", default=True, visibility="hidden" if came_by_name else "visible"
    ),
    resample_grad(url_path="resample_grad", visibility="visible" if came_by_name else "hidden"),
    st.Page("relu_grad.py", title="ReluGrad", url_path="relu_grad"),
    lessons,
    st.Page("backprop.py", title="Backprop", url_path="backprop"),
    st.Page("train.py", title="Train", url_path="train"),
    st.Page("operators.py", title="Operators", url_path="operators"),
    st.Page("workflow.py", title="Workflow", url_path="workflow"),
    st.Page("models.py", title="Models", url_path="models"),
    st.Page("validate.py", title="Validate", url_path="validate"),
    st.Page("performance.py", title="Performance", url_path="performance"),
]
note_arrival()
page = st.navigation(pages, position="top")
st.set_page_config(page_title=f"{page.title} · gradview")
if page.title == "ResampleGrad":
    st.sidebar.page_link(lessons, label=":primary[New to gradients? Take a short lesson →]")
try:
    page.run()
except GradviewError as error:
    problem(str(error))
