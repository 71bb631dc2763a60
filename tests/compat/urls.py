"""The page URLs of every release. tests/browser/test_newcomers.py opens them."""

# Each URL, its page's title, and a text that shows that its parameters were read.
URLS = [
    ("", "ResampleGrad", "dX"),
    ("resample_grad", "ResampleGrad", "dX"),
    ("relu_grad", "ReluGrad", "dX"),
    ("lessons?lesson=transpose&numbers=5", "Lessons", "transpose"),
    ("backprop", "Backprop", "f = q × z"),
    ("train?task=denoise&steps=40&learning_rate=0.01&seed=2", "Train", "mean filter"),
    ("operators?operator=DML_OPERATOR_GEMM", "Operators", "ATensor"),
    ("workflow?step=Execute&scale=2&fusion=true", "Workflow", "execution.wait()"),
    ("models", "Models", "shapes.onnx"),
    ("validate?operator=GEMM&check=kernel", "Validate", "DML_A_TYPE"),
    ("performance?work=GEMM", "Performance", "square matrices"),
    ("operators?q=matmul", "Operators", "GEMM"),
    ("help?topic=glossary", "Help", "Deep check"),
]
