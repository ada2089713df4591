//! Kernels as SPIR-V. The fuzzer has `spirv-val` look at many more.

use eyrie_compiler::internal::gpu::{self, Gpu};
use eyrie_compiler::{Options, Target};
use eyrie_spirv::need::{F64, FUSED_FMA, I64};

use crate::{SOFTMAX, matmul, model, simulated};

fn compile(text: &str, gpu: Gpu) -> Result<eyrie_spirv::Program, eyrie_spirv::Error> {
    let executable = gpu::compile(&model(text).1, &simulated::options(gpu)).unwrap().1;
    eyrie_spirv::compile(&executable.kernels())
}

#[test]
fn a_kernel_asks_a_device_only_for_what_it_uses() {
    for (ty, needs) in [("i8", &[][..]), ("f16", &[]), ("i64", &[I64]), ("f64", &[F64])] {
        let program = compile(&matmul(ty, ["33"; 3], [false; 2]), Gpu::VULKAN).unwrap();
        let [entry] = &program.entries[..] else { panic!("{ty} takes several kernels") };
        assert_eq!(Vec::from_iter(entry.forms.iter().map(|it| &it.needs)), [needs], "{ty}");
        assert!(!entry.counts_trips, "{ty}");
    }
    let softmax = compile(&SOFTMAX.replace('N', "n"), Gpu::VULKAN).unwrap().entries.remove(0);
    let needs = Vec::from_iter(softmax.forms.iter().map(|it| &it.needs));
    assert_eq!(needs, [&[FUSED_FMA][..], &[F64], &[]]);
    assert!(softmax.counts_trips);
}

#[test]
fn the_kernels_of_another_gpu_are_refused() {
    let error = compile(&matmul("f16", ["64"; 3], [false; 2]), Gpu::CUDA).unwrap_err();
    assert!(error.to_string().contains("stores single bytes"), "{error}");
}

#[test]
fn a_module_for_vulkan_compiles_without_a_device() {
    let compiled =
        model(&SOFTMAX.replace('N', "n")).1.compile(&Options::default().target(Target::Vulkan));
    assert_eq!(compiled.unwrap().to_module().unwrap().targets()[0].name(), "vulkan");
}
