"""onnxruntime as an outside opinion on the references."""

import numpy as np
import pytest

import gradview as gv


def run_onnx(op_type, inputs, output_count=1, opset=19, **attributes):
    """Runs one ONNX node. `inputs` is a list of arrays, with None for an omitted one."""
    onnx, runtime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
    names = ["" if array is None else f"in{n}" for n, array in enumerate(inputs)]
    feeds = {name: np.asarray(a, order="C") for name, a in zip(names, inputs, strict=True) if name}
    outputs = [f"out{n}" for n in range(output_count)]
    helper = onnx.helper
    graph = helper.make_graph(
        [helper.make_node(op_type, names, outputs, **attributes)],
        op_type,
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(a.dtype), a.shape)
            for name, a in feeds.items()
        ],
        list(map(helper.make_empty_tensor_value_info, outputs)),
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=9)
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return runtime.InferenceSession(model.SerializeToString(), options).run(None, feeds)


def assert_reference_matches(desc, inputs, theirs, rtol=1e-5, atol=1e-5):
    """`theirs` has an array for each output. onnxruntime computes in float32, and approximates."""
    ours = gv.run(desc, inputs, device="reference")
    for (name, values), other in zip(ours.items(), theirs, strict=True):
        other = np.reshape(other, values.shape)
        if values.dtype.kind == "f":
            np.testing.assert_allclose(values, other, rtol, atol, err_msg=f"{name} of {desc!r}")
        else:
            np.testing.assert_array_equal(values, other, err_msg=f"{name} of {desc!r}")
