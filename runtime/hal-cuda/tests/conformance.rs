//! The HAL's suite, which needs a GPU, and what can be checked without one.

use std::io::Write;
use std::process::{Command, Stdio};

use eyrie_hal::Device;
use eyrie_hal::conformance::Subject;
use eyrie_hal_cuda::{CudaDevice, CudaExecutable, PtxKernel, own_kernels};
use eyrie_types::Bytes;

/// A kernel of one thread that has its workgroup's id and count in `%r0` to `%r5`, and the offset of
/// its word in `%word`.
fn kernel(name: &str, bindings: usize, constants: usize, work: &str) -> PtxKernel {
    let parameters = 0..bindings + 1 + constants;
    let declared =
        Vec::from_iter(parameters.clone().map(|n| format!(".param .u64 p{n}"))).join(", ");
    let loads = String::from_iter(parameters.map(|n| format!("ld.param.u64 %p{n}, [p{n}];")));
    let (start, end) = (PtxKernel::START, PtxKernel::END);
    let ptx = format!(
        ".version 7.0\n.target sm_80\n.address_size 64
        .visible .entry kernel({declared}) {{
            .reg .u64 %p<4>, %word; .reg .u32 %r<8>;
            {loads}
            {start}
            mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ctaid.y; mov.u32 %r2, %ctaid.z;
            mov.u32 %r3, %nctaid.x; mov.u32 %r4, %nctaid.y; mov.u32 %r5, %nctaid.z;
            mad.lo.u32 %r6, %r2, %r4, %r1; mad.lo.u32 %r6, %r6, %r3, %r0; mul.wide.u32 %word, %r6, 4;
            {work}
            {end}
            ret;
        }}"
    );
    let (element_bytes, narrow_constants) = (vec![4; bindings], vec![false; constants]);
    PtxKernel {
        name: name.into(),
        ptx,
        threads: 1,
        shared_bytes: 0,
        element_bytes,
        narrow_constants,
    }
}

fn kernels() -> Vec<PtxKernel> {
    let add = "add.u64 %p0, %p0, %word; add.u64 %p1, %p1, %word; ld.global.u32 %r6, [%p0];
        cvt.u32.u64 %r7, %p3; add.u32 %r6, %r6, %r7; st.global.u32 [%p1], %r6;";
    let sums = (0..6).map(|n| format!("red.global.add.u32 [%p0+{}], %r{n};", 4 * n));
    let grid = format!("mad.lo.u64 %p0, %word, 6, %p0; {}", String::from_iter(sums));
    vec![kernel("add", 2, 1, add), kernel("grid", 1, 0, &grid)]
}

fn subject() -> Subject {
    let device = CudaDevice::new().unwrap();
    let bytes = Bytes::new(CudaExecutable { capability: 80, kernels: kernels() }.to_bytes());
    let kernels = device.load(CudaExecutable::FORMAT, &bytes).unwrap();
    Subject { device: Box::new(device), kernels }
}

mod on_cuda {
    eyrie_hal::conformance_tests!(
        #[ignore = "needs an NVIDIA GPU"]
        super::subject()
    );
}

#[test]
#[ignore = "needs NVIDIA's assembler in EYRIE_PTXAS"]
fn kernels_written_by_hand_assemble_with_and_without_overlap() {
    for kernel in own_kernels().into_iter().chain(kernels()) {
        for (ptx, architecture) in [(kernel.overlapping().unwrap(), "sm_90"), (kernel.ptx, "sm_80")]
        {
            let mut command =
                Command::new(std::env::var_os("EYRIE_PTXAS").expect("EYRIE_PTXAS is set"));
            command.args(["--gpu-name", architecture, "--output-file", "/dev/null", "-"]);
            let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
            child.stdin.take().unwrap().write_all(ptx.as_bytes()).unwrap();
            assert!(child.wait().unwrap().success(), "{ptx}");
        }
    }
}

#[test]
fn a_damaged_executable_is_refused() {
    let executable = CudaExecutable { capability: 80, kernels: kernels() };
    let bytes = executable.to_bytes();
    assert_eq!(CudaExecutable::from_bytes(&bytes), Ok(executable));
    let error = CudaExecutable::from_bytes(&bytes[..bytes.len() / 2]).unwrap_err();
    assert!(error.to_string().contains("malformed"), "{error}");
}
