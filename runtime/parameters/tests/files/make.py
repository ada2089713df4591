"""Writes the sample files with each format's own tools. Run it in this folder."""

import subprocess

import gguf
import numpy as np
from safetensors.numpy import save_file

TENSORS = {
    "matrix": np.arange(6, dtype=np.float32).reshape(2, 3),
    "bytes": np.array([0x21, -13], dtype=np.int8),
}

save_file({**TENSORS, "complex": np.array([1 + 2j], dtype=np.complex64)}, "sample.safetensors")

writer = gguf.GGUFWriter("sample.gguf", "sample")
writer.add_custom_alignment(64)
writer.add_array("words", ["a", "bc"])
for name, tensor in TENSORS.items():
    writer.add_tensor(name, tensor)
q8 = gguf.GGMLQuantizationType.Q8_0
writer.add_tensor("blocks", gguf.quantize(np.ones((2, 32), dtype=np.float32), q8), raw_dtype=q8)
writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()

convert = ["iree-convert-parameters", "--parameters=sample.safetensors", "--output=sample.irpa"]
subprocess.run([*convert, "--quiet", "--exclude=complex"], check=True)
splat = ["iree-create-parameters", "--splat=sevens=3xf32=7", "--output=splat.irpa"]
subprocess.run([*splat, "--quiet"], check=True)
