"""Jobs for the operators that move, pick, convert or scan cells. Rows repeat in all of them."""

from collections.abc import Callable, Iterator
from typing import Any

from gradview.bench import jobs
from gradview.bench.jobs import Job
from gradview.core.operator import operator_named
from gradview.core.tensor import Sizes, TensorDesc

# Takes a tensor's sizes, and gives the fields for `create`.
Fields = Callable[..., dict[str, Any]]
_MAPS, _ROWS = (32, 64, 128, 128), (8192, 4096)
_PERIOD = 3


def job_of(name: str, sizes: Sizes, fields: Fields) -> Job:
    """The first of the sizes repeats."""
    counts = sizes[0], min(sizes[0], _PERIOD)
    return Job(*(operator_named(name).create(**fields(n, *sizes[1:])) for n in counts))


def _longs(*sizes: int) -> TensorDesc:
    """PyTorch takes no other indices."""
    return TensorDesc.packed(sizes, "INT64")


def _one_for_all(sizes: Sizes, data_type: str) -> TensorDesc:
    return TensorDesc.packed(sizes, data_type).replace(Strides=(0,) * len(sizes))


def joining(sizes: Sizes) -> Job:
    return job_of(
        "JOIN", sizes, lambda n, c, *rest: {"InputTensors": [(n, c, *rest)] * 2, "Axis": 1}
    )


def slicing(sizes: Sizes, border: int, step: int) -> Job:
    def fields(n: int, c: int, *plane: int) -> dict[str, Any]:
        window = [side - 2 * border for side in plane]
        return {
            "InputTensor": (n, c, *plane),
            "OutputTensor": (n, c, *((side - 1) // step + 1 for side in window)),
            "InputWindowOffsets": (0, 0, border, border),
            "InputWindowSizes": (n, c, *window),
            "InputWindowStrides": (1, 1, step, step),
        }

    return job_of("SLICE1", sizes, fields)


def padding(sizes: Sizes, border: int, mode: str) -> Job:
    sides = dict.fromkeys(("StartPadding", "EndPadding"), (0, 0, border, border))
    fields = {"PaddingMode": mode, "PaddingValue": 0, **sides}
    return job_of("PADDING", sizes, lambda *own: {"InputTensor": own, **fields})


def pixel_shuffle(sizes: Sizes) -> Job:
    fields = {"BlockSize": 2, "Order": "COLUMN_ROW_DEPTH"}
    return job_of("DEPTH_TO_SPACE1", sizes, lambda *own: {"InputTensor": own, **fields})


def transposing(sizes: Sizes) -> Job:
    def fields(n: int, rows: int, columns: int) -> dict[str, Any]:
        x = TensorDesc.packed((n, rows, columns)).replace(Strides=(rows * columns, 1, rows))
        return {"InputTensor": x, "OutputTensor": x.Sizes}

    return job_of("ELEMENT_WISE_IDENTITY", sizes, fields)


def embedding(tokens: int, words: int, width: int) -> Job:
    def fields(n: int) -> dict[str, Any]:
        table = {"InputTensor": (words, width), "IndicesTensor": _longs(1, n)}
        return {**table, "Axis": 0, "IndexDimensions": 1}

    # A long period, or else the few rows that are looked up would stay in the cache.
    return Job(
        *(operator_named("GATHER").create(**fields(n)) for n in (tokens, min(tokens, 16381)))
    )


def running(name: str, sizes: Sizes, axis: int) -> Job:
    operator: Any = operator_named(name)
    counts = sizes[0], min(sizes[0], _PERIOD)
    return Job(*(operator.of_sizes((n, *sizes[1:]), axis, False, False) for n in counts))


def batch_training(suffix: str, sizes: Sizes) -> Job:
    return jobs.batch_normalization(f"BATCH_NORMALIZATION_TRAINING{suffix}", sizes)


def _elements(**tensors: Any) -> Fields:
    def fields(n: int, length: int) -> dict[str, Any]:
        picks = dict.fromkeys(tensors, (n, length // 4))
        return {
            "InputTensor": (n, length),
            "IndicesTensor": _longs(n, length // 4),
            "Axis": 1,
            **picks,
        }

    return fields


def _coding(x: str, y: str) -> Fields:
    def fields(*sizes: int) -> dict[str, Any]:
        return {
            "InputTensor": TensorDesc.packed(sizes, x),
            "ScaleTensor": _one_for_all(sizes, "FLOAT32"),
            "OutputTensor": TensorDesc.packed(sizes, y),
        }

    return fields


def _one_hot(n: int, classes: int) -> dict[str, Any]:
    tensors = {"IndicesTensor": _longs(n, 1), "ValuesTensor": (1, 2), "OutputTensor": (n, classes)}
    return {**tensors, "Axis": 1}


def labelled_jobs() -> Iterator[tuple[str, str, Job]]:
    """Each with its family and its label."""
    windows = {"WindowSizes": (3, 3), "StartPadding": 1, "EndPadding": 1}
    families = {
        "Movement": {
            "join channels": joining(_MAPS),
            "crop": slicing(_MAPS, 3, 1),
            "slice every second": slicing(_MAPS, 0, 2),
            "pad with zeros": padding(_MAPS, 1, "CONSTANT"),
            "pad by reflection": padding(_MAPS, 4, "REFLECTION"),
            "tile": job_of("TILE", _MAPS, lambda *s: {"InputTensor": s, "Repeats": (1, 2, 1, 1)}),
            "depth to space": pixel_shuffle(_MAPS),
            "transpose": transposing((32, 1024, 1024)),
        },
        "Indexing": {
            "embedding": embedding(65536, 30522, 768),
            "gather elements": job_of("GATHER_ELEMENTS", _ROWS, _elements()),
            "scatter elements": job_of("SCATTER_ELEMENTS", _ROWS, _elements(UpdatesTensor=...)),
            "one-hot": job_of("ONE_HOT", (32768, 1000), _one_hot),
            "top 5": job_of(
                "TOP_K", (32768, 1000), lambda *s: {"InputTensor": s, "Axis": 1, "K": 5}
            ),
        },
        "Running": {
            "sum along rows": running("CUMULATIVE_SUMMATION", _ROWS, 1),
            "sum along channels": running("CUMULATIVE_SUMMATION", _MAPS, 1),
            "product along rows": running("CUMULATIVE_PRODUCT", _ROWS, 1),
        },
        "Choosing": {
            "if": jobs.pointwise("ELEMENT_WISE_IF", _MAPS),
            "greater": jobs.pointwise("ELEMENT_WISE_LOGICAL_GREATER_THAN", _MAPS),
            "cast": job_of(
                "CAST",
                _MAPS,
                lambda *s: {"InputTensor": s, "OutputTensor": TensorDesc.packed(s, "FLOAT16")},
            ),
        },
        "Quantizing": {
            "quantize": job_of("ELEMENT_WISE_QUANTIZE_LINEAR", _MAPS, _coding("FLOAT32", "INT8")),
            "dequantize": job_of(
                "ELEMENT_WISE_DEQUANTIZE_LINEAR", _MAPS, _coding("INT8", "FLOAT32")
            ),
        },
        "Function": {
            name.rpartition("_")[2].lower(): jobs.pointwise(name, _MAPS)
            for name in (
                "ACTIVATION_GELU",
                "ACTIVATION_SOFTPLUS",
                "ELEMENT_WISE_ERF",
                "ELEMENT_WISE_SIN",
            )
        },
        "Statistics": {
            "batch training": batch_training("", _MAPS),
            "batch training grad": batch_training("_GRAD", _MAPS),
            "lp normalization": job_of(
                "LP_NORMALIZATION",
                (65536, 768),
                lambda *s: {"InputTensor": s, "Axis": 1, "Epsilon": 1e-12, "P": 2},
            ),
            "log softmax": job_of(
                "ACTIVATION_LOG_SOFTMAX", (32768, 1000), lambda *s: {"InputTensor": s}
            ),
        },
        "Folding": {
            "unfold": job_of("UNFOLD", (16, 64, 64, 64), lambda *s: {"InputTensor": s, **windows}),
            "fold": job_of(
                "FOLD",
                (16, 64, 64, 64),
                lambda n, c, h, w: {
                    "InputTensor": (n, 9 * c, h * w),
                    "OutputTensor": (n, c, h, w),
                    **windows,
                },
            ),
        },
    }
    for family, labelled in families.items():
        yield from ((family, label, job) for label, job in labelled.items())


FAMILIES = (
    "Movement",
    "Indexing",
    "Running",
    "Choosing",
    "Quantizing",
    "Function",
    "Statistics",
    "Folding",
)
