"""The Backprop page: step through a small network, and trace one gradient."""

import streamlit as st

from widgets.backprop_board import backprop_board
from widgets.backprop_details import checks, details
from widgets.backprop_place import Place
from widgets.backprop_workbench import BackpropWorkbench
from widgets.messages import heading
from widgets.server import STATIC

st.html(STATIC / "backprop.css")
heading("Backprop", "Values flow forward to the loss. Gradients flow back, by the chain rule.")
workbench = BackpropWorkbench()
run = workbench.run()
place = Place.current(run)
checks(run)
backprop_board(run, place)
details(run, place)
workbench.publish(place)
