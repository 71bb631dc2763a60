"""Plans RNN, GRU and LSTM: a launch for many steps, or for a large one a product for each step."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from gradview.core.launch import Launch, Scratch, ceil_div, even_share, quickest, scratch_limit
from gradview.core.tuning import Tuning
from gradview.operators.recurrent.kernel_layout import FLOAT_BYTES, KernelLayout
from gradview.planning.fixed import index_macro, initialiser, table_of
from gradview.planning.product import Description, product_ways
from gradview.planning.product_sums import Product
from gradview.planning.source import assemble

# A launch for each step pays only if a step has this share of a large product's work.
_STEPS_IN_A_LARGE_PRODUCT = 256
# A step's activations and barrier take about as long as this many multiply-adds.
_TURNS_BESIDE_SUMS = 64


def plan_recurrent(network: KernelLayout, tuning: Tuning) -> list[Launch]:
    steps = min(network.steps, _STEPS_IN_A_LARGE_PRODUCT)
    sums, terms = (
        steps * network.sequences * network.gates * network.units,
        network.units + network.inputs,
    )
    is_large = tuning.is_large_product(sums, terms)
    return (is_large and _as_products(network, tuning)) or _plain(network, tuning)


def _plain(network: KernelLayout, tuning: Tuning) -> list[Launch]:
    """Sequences go in several waves if all their states at once would take too much memory."""
    kernel = assemble(
        "recurrent",
        network.desc.data_type,
        ["recurrent/plain.cl"],
        network.defines,
    )
    room = scratch_limit(network.desc.tensors.values()) // network.sequence_bytes
    wave, group = min(network.sequences, max(1, room)), tuning.work_group_size
    arguments = (
        *network.arguments(Scratch(wave * network.sequence_bytes)),
        table_of(network.shape),
    )
    # A work-group cannot be stopped halfway, so a long sequence takes several launches.
    turns = network.gates * (network.units + network.inputs + _TURNS_BESIDE_SUMS)
    turns *= ceil_div(network.units, tuning.tile_workers)
    steps = min(network.steps, max(1, tuning.serial_turns // turns))
    return [
        Launch(
            kernel,
            (*arguments, np.int64(first), np.uint32(done), np.uint32(end)),
            min(wave, network.sequences - first) * group,
            group,
        )
        for first in range(0, network.sequences, wave)
        for done, end in pairwise([*range(0, network.steps, steps), network.steps])
    ]


def _as_products(network: KernelLayout, tuning: Tuning) -> list[Launch]:
    """Empty where the products have no room, or no tile that suits them."""
    tensors, rows = network.desc.tensors.values(), network.gates * network.units
    states = Scratch(network.sequences * network.sequence_bytes)
    step_bytes = network.sequences * rows * FLOAT_BYTES
    longest_chunk = (scratch_limit(tensors) - states.size_in_bytes) // step_bytes
    if longest_chunk < 1:
        return []
    chunk = even_share(network.steps, longest_chunk)
    projected, shared = Scratch(chunk * step_bytes), network.arguments(states)
    defines = network.defines
    defines |= {"SHAPE": initialiser(network.shape), "CHUNK_STEPS": chunk}
    defines |= index_macro(tensors, scratch_limit(tensors) // FLOAT_BYTES)

    def launch(name: str, rows: int, columns: int, terms: int, **own: int) -> Launch | None:
        product = Product(network.directions, rows, columns, terms, right_terms_are_adjacent=True)
        file, data_type = "recurrent/as_products.cl", network.desc.data_type
        described = Description(name, data_type, file, defines | own, shared)
        return next(iter(quickest(product_ways(product, described, tuning))), None)

    def step(first: int, last: int) -> Launch | None:
        unit_rows = 2 ** (last - first).bit_length()
        sizes = unit_rows * network.units, network.batch, network.units
        return launch(
            "recurrent_step", *sizes, FIRST_GATE=first, LAST_GATE=last, UNIT_ROWS=unit_rows
        )

    waits_for_reset = network.gates == 3 and not network.linear_before_reset
    phases = [step(0, 1), step(2, 2)] if waits_for_reset else [step(0, network.gates - 1)]
    project = launch("recurrent_project", rows, chunk * network.batch, network.inputs, PROJECTS=1)
    if not project or not all(phases):
        return []
    start, end = (
        Launch(replace(project.kernel, name=name), shared, network.sequences * network.units)
        for name in ("recurrent_start", "recurrent_end")
    )
    steps = [
        replace(part, arguments=(*shared, projected, np.uint32(done)))
        for done in range(network.steps)
        for part in (None if done % chunk else project, *phases)
        if part
    ]
    return [start, *steps, end]
