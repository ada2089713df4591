//! Kernels as PTX: what LLVM makes of them, and whether NVIDIA's assembler takes that.

use std::io::Write;
use std::process::{Command, Stdio};

use eyrie_compiler::internal::gpu::{self, Gpu};
use eyrie_hal_cuda::PtxKernel;

use crate::{SOFTMAX, matmul, model, simulated};

const ORDERED: &str = "function main(x = %0: f64[a, b], y = %1: i1[a, b], rows = %2: i64[a, b], z = %3: f16[a, b, 1]) {
  %4: f64[a, b], %5: i1[a, b] = sort(%0, %1) by { lt($0, $2) }
  %6: f16[a, b, 1] = scan(%3) by max
  %7: f16[a, b, 1] = scatter(%6, %2, %3) by { add($0, $1) }
  %8: f64[a] = reduce [b] { tanh(%4[@0, @1]) } by add
  return sum = %8, y = %5, z = %7
}";

fn ptx(text: &str, gpu: Gpu, architecture: &str) -> Vec<String> {
    let executable = gpu::compile(&model(text).1, &simulated::options(gpu)).unwrap().1;
    let capability = architecture["sm_".len()..].parse().unwrap();
    let kernels = eyrie_llvm::ptx(&executable.kernels(), capability, 1).unwrap().kernels;
    // On `sm_90`, a driver loads the other form.
    let text = |it: PtxKernel| if capability < 90 { it.ptx } else { it.overlapping().unwrap() };
    kernels.into_iter().map(text).collect()
}

/// What `ptxas` says of the registers and memory that `ptx` takes.
fn assemble(ptx: &str, architecture: &str) -> String {
    let mut command = Command::new(std::env::var_os("EYRIE_PTXAS").expect("EYRIE_PTXAS is set"));
    command.args(["--verbose", "--gpu-name", architecture, "--output-file", "/dev/null", "-"]);
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(ptx.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let report = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success(), "{report}\n{ptx}");
    report
}

#[test]
#[ignore = "needs libLLVM"]
fn memory_is_moved_in_vectors_and_in_its_own_address_space() {
    let ptx = ptx(&matmul("f32", ["256"; 3], [false; 2]), Gpu::CUDA, "sm_80").remove(0);
    for instruction in [".target sm_80", ".reqntid 256", "ld.shared.v", "st.global.v", "cp.async"] {
        assert!(ptx.contains(instruction), "{instruction} is not in\n{ptx}");
    }
    assert!(
        !ptx.contains("cvta.shared") && !ptx.contains("ld.v") && !ptx.contains(".nc."),
        "{ptx}"
    );
}

#[test]
#[ignore = "needs libLLVM"]
fn a_cpu_refuses_the_kernels_of_a_gpu() {
    let model = model(&SOFTMAX.replace('N', "8")).1;
    let executable = gpu::compile(&model, &simulated::options(Gpu::CUDA)).unwrap().1;
    let native = eyrie_llvm::compile(&executable.kernels(), &eyrie_llvm::Machine::x86_64_v3(), 1);
    let portable = eyrie_portable::compile(&executable.kernels());
    for error in [native.err().unwrap().to_string(), portable.unwrap_err().to_string()] {
        assert!(error.contains("it is a GPU's kernel"), "{error}");
    }
}

#[test]
#[ignore = "needs NVIDIA's assembler in EYRIE_PTXAS"]
fn kernels_assemble_without_a_spill() {
    let tf32 = Gpu { tf32: true, ..Gpu::CUDA };
    let mut graphs = vec![(SOFTMAX.replace('N', "n"), Gpu::CUDA), (ORDERED.to_owned(), Gpu::CUDA)];
    for (ty, gpu) in [("f32", Gpu::CUDA), ("f32", tf32), ("f16", Gpu::CUDA), ("bf16", Gpu::CUDA)] {
        for (sizes, transposed) in
            [(["4096"; 3], false), (["m", "768", "3072"], true), (["99"; 3], false)]
        {
            graphs.push((matmul(ty, sizes, [false, transposed]), gpu));
        }
    }
    for (text, gpu) in graphs {
        for architecture in ["sm_80", "sm_90"] {
            for report in ptx(&text, gpu, architecture).iter().map(|it| assemble(it, architecture))
            {
                println!("{}\n{report}", text.lines().next().unwrap_or_default());
                assert!(report.contains(" 0 bytes stack frame, 0 bytes spill stores"), "{text}");
            }
        }
    }
}
