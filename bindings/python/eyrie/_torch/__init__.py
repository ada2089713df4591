"""PyTorch's graphs as ONNX models, for `torch.compile` and `torch.export`.

PyTorch's own ONNX exporter is not used: it takes several times as long as the compiler does.
"""
