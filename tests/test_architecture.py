"""The rules of docs/architecture.md, and the public names that must stay."""

import ast

import pytest

import gradview as gv
from support.environment import ROOT, python

PUBLIC_NAMES = """
    Activation ActivationEluDesc ActivationIdentityDesc ActivationLeakyReluDesc ActivationLinearDesc
    ActivationReluDesc ActivationReluGradDesc ActivationSigmoidDesc ActivationSoftmaxDesc
    ActivationTanhDesc AdamOptimizerDesc ArgmaxDesc ArgminDesc AveragePoolingDesc
    AveragePoolingGradDesc AxisDirection BatchNormalizationDesc BatchNormalizationGradDesc Binding
    BindingError Buffer CommandList Comparison CompiledOperator ConvolutionDesc ConvolutionDirection
    ConvolutionMode CumulativeProductDesc DepthToSpaceDesc DescriptorError Device DeviceError
    DeviceInfo Dispatch ElementWiseAdd1Desc ElementWiseAddDesc ElementWiseClip1Desc
    ElementWiseClipDesc ElementWiseClipGradDesc ElementWiseDivideDesc ElementWiseExpDesc
    ElementWiseIdentityDesc ElementWiseLogDesc ElementWiseMaxDesc ElementWiseMinDesc
    ElementWiseMultiplyDesc ElementWiseSubtractDesc Execution FillValueSequenceDesc GemmDesc
    GradviewError GruDesc InputError InterpolationMode JoinDesc LpPoolingDesc LstmDesc
    MatrixTransform MaxPooling1Desc MaxPooling2Desc MaxPoolingDesc MaxPoolingGradDesc
    MeanVarianceNormalization1Desc NoDeviceWarning OperatorDesc PaddingDesc PaddingMode
    RecurrentNetworkDirection ReduceDesc ReduceFunction Resample1Desc Resample2Desc ResampleDesc
    ResampleGrad1Desc ResampleGradDesc RnnDesc ScaleBias Size2D Slice1Desc SliceDesc SliceGradDesc
    SplitDesc TensorDataType TensorDesc TensorFlag Upsample2dDesc compare list_devices open_device
    operator_types relu relu_grad resample resample_grad run upsample_2d
"""


def imports_under(folder):
    for file in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}" for alias in node.names)
            elif isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)


def test_public_names_stay():
    assert set(PUBLIC_NAMES.split()) <= set(gv.__all__)
    assert all(hasattr(gv, name) for name in gv.__all__)


def test_importing_the_engine_loads_no_user_interface():
    heavy = {"streamlit", "plotly", "pandas", "pyopencl"}
    result = python("-c", f"import sys, gradview; print(sorted({heavy} & set(sys.modules)))")
    assert result.stdout == "[]\n"


@pytest.mark.parametrize(
    ("folder", "forbidden"),
    [
        ("engine/gradview/reference", ("gradview.planning", "gradview.operators", "pyopencl")),
        ("engine/gradview/planning", ("gradview.reference", "pyopencl")),
        ("engine/gradview/operators", ("gradview.reference", "pyopencl")),
        ("engine", ("pages", "plotly")),
        ("pages", ("pyopencl", "gradview.planning", "gradview.reference")),
    ],
)
def test_dependencies_point_one_way(folder, forbidden):
    assert [name for name in imports_under(folder) if name.startswith(forbidden)] == []
