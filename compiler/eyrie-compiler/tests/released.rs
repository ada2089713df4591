//! The modules in `compatibility/modules`, which were compiled once and which every release must load
//! and run. Their results are worked out here from the definitions in `model.ir`.

use std::path::{Path, PathBuf};

use eyrie_compiler::Target::{self, Aarch64, Cuda, Portable, Riscv64, Vulkan, X86_64V3, X86_64V4};
use eyrie_compiler::internal::ModelExt;
use eyrie_compiler::{Model, Options};
use eyrie_hal_cpu::NativeExecutable;
use eyrie_runtime::internal::{SessionBuilderExt, TargetExt};
use eyrie_runtime::{
    Device, Element, ErrorKind, Module, ParameterFile, Session, SessionBuilder, Tensor, TensorView,
    Value,
};

/// Each module's name, and its targets in the order in which a session tries them.
const MODULES: &[(&str, &[Target])] = &[
    ("portable", &[Portable]),
    ("x86-64-v3", &[X86_64V3]),
    ("x86-64-v4", &[X86_64V4]),
    ("aarch64", &[Aarch64]),
    ("riscv64", &[Riscv64]),
    ("cuda", &[Cuda]),
    ("vulkan", &[Vulkan]),
    ("several", &[X86_64V3, Aarch64, Portable]),
];

fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../compatibility/modules").join(name)
}

fn load(name: &str) -> Module {
    Module::load(path(&format!("{name}.eyr"))).unwrap()
}

fn tensor<T: Element>(shape: &[usize], values: impl IntoIterator<Item = T>) -> Tensor {
    Tensor::from_slice(shape, &Vec::from_iter(values)).unwrap()
}

fn floats(shape: &[usize], values: impl IntoIterator<Item = i32>) -> Tensor {
    tensor(shape, values.into_iter().map(|n| n as f32))
}

fn builder() -> SessionBuilder {
    let bias = ParameterFile::from_tensors([("bias".into(), floats(&[16], -8..8))]);
    Session::builder().parameters("model", &bias).import("negate", |inputs, outputs| {
        let pairs = outputs[0].as_mut_slice::<i32>()?.iter_mut().zip(inputs[0].as_slice::<i32>()?);
        pairs.for_each(|(y, x)| *y = -x);
        Ok(())
    })
}

fn check(session: &Session) {
    let call = |name, inputs: &[&Tensor]| {
        let inputs = Vec::from_iter(inputs.iter().copied().map(TensorView::from));
        session.function(name).unwrap().call(&inputs).map(|mut results| results.remove(0))
    };
    let refusal = |name, inputs: &[&Tensor]| {
        let error = call(name, inputs).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidArgument, "{error}");
        error.to_string()
    };

    let (x, w) = (|i: i32, k: i32| (5 * i + k) % 7 - 3, |k: i32, j: i32| (7 * k + 3 * j) % 11 - 5);
    let y = |i, j| ((0..5).map(|k| x(i, k) * w(k, j)).sum::<i32>() + j - 8).max(0);
    for rows in [0, 1, 7, 150] {
        let input = floats(&[rows as usize, 5], (0..rows * 5).map(|n| x(n / 5, n % 5)));
        let expected = floats(&[rows as usize, 16], (0..rows * 16).map(|n| y(n / 16, n % 16)));
        assert_eq!(call("dense", &[&input]).unwrap(), expected, "{rows} rows");
    }

    assert_eq!(call("add", &[&floats(&[2], [1, 2])]).unwrap(), floats(&[2], [1, 2]));
    assert!(refusal("add", &[&floats(&[2], [5, -1])]).contains("a debt"));
    assert_eq!(call("add", &[&floats(&[2], [3, 4])]).unwrap(), floats(&[2], [4, 8]));
    assert_eq!(session.global("total").unwrap(), floats(&[2], [13, 20]));

    let (first, limit) = (tensor(&[2], [-4_i64, 1 << 40]), |n: i64| tensor(&[], [n]));
    assert_eq!(call("odds", &[&first, &limit(0)]).unwrap(), first);
    let all = [-4_i64, 1 << 40].into_iter().chain((1..40).step_by(2));
    assert_eq!(call("odds", &[&first, &limit(40)]).unwrap(), tensor(&[22], all));
    assert!(refusal("odds", &[&first, &limit(1001)]).contains("1001"));

    assert_eq!(call("ones", &[&tensor(&[2], [1_i64, 2])]).unwrap(), floats(&[3, 2], [1; 6]));
    assert!(refusal("ones", &[&tensor(&[2], [1_i64 << 62; 2])]).contains("64 bits"));

    let step = |past, n| call("step", &[&past, &floats(&[2, 1], [n, 20 + n])]).unwrap();
    assert_eq!((0..20).fold(floats(&[2, 0], []), step), floats(&[2, 20], 0..40));

    let negate = |x| session.function("negate").unwrap().call_values(&[x]).unwrap();
    let sequence = |a, b| Value::Sequence(vec![tensor(&[], [a]), tensor(&[1, 2], [b, b])]);
    assert_eq!(negate(sequence(1_i32, -2)), [sequence(-1, 2)]);
    assert_eq!(negate(Value::Nothing), [Value::Nothing]);
}

#[test]
fn every_module_loads_and_describes_itself() {
    for (name, targets) in MODULES {
        let module = load(name);
        module.verify().unwrap();
        let names = module.targets().iter().map(|target| target.name());
        assert!(names.eq(targets.iter().map(|target| target.name())), "{module:?}");
        assert_eq!(
            Vec::from_iter(module.functions().iter().map(ToString::to_string)),
            [
                "dense(x: f32[n, 5]) -> (y: f32[n, 16])",
                "add(x: f32[2]) -> (before: f32[2])",
                "odds(first: i64[n], limit: i64[]) -> (all: i64[m])",
                "ones(sizes: i64[2]) -> (y: f32[a + b, b])",
                "step(past: f32[b, p], new: f32[b, n]) -> (present: f32[b, n + p])",
                "negate(x: optional sequence of i32) -> (y: optional sequence of i32)",
            ]
        );
        assert!(module.globals().iter().any(|it| it.parameter() == Some(("model", "bias"))));
    }
}

/// Whether this CPU has what the manual says that `target` needs.
fn runs_here(target: Target) -> bool {
    match target {
        #[cfg(target_arch = "x86_64")]
        X86_64V3 => is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma"),
        #[cfg(target_arch = "x86_64")]
        X86_64V4 => is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512vl"),
        Aarch64 => cfg!(target_arch = "aarch64"),
        Riscv64 => cfg!(target_arch = "riscv64") && eyrie_hal_cpu::host_features().contains(&"v"),
        _ => target == Portable,
    }
}

#[test]
fn this_cpu_runs_those_that_it_can_and_refuses_the_rest() {
    for (name, targets) in MODULES {
        let session = builder().device(Device::LocalTask).build(&load(name));
        match targets.iter().find(|&&target| runs_here(target)) {
            Some(best) => {
                let session = session.unwrap();
                assert_eq!(session.target().name(), best.name());
                check(&session);
            }
            None => assert_eq!(session.unwrap_err().kind(), ErrorKind::Unsupported, "{name}"),
        }
    }
    check(&builder().refuse_native_code().build(&load("several")).unwrap());
}

#[test]
#[ignore = "needs libLLVM and qemu-user"]
fn under_qemu() {
    for (name, target) in [("aarch64", 0), ("riscv64", 0), ("several", 1)] {
        let module = load(name);
        let code = NativeExecutable::from_bytes(module.targets()[target].code()).unwrap();
        let kernels = eyrie_emulator::load(&code, 128).unwrap();
        check(&builder().threads(1).kernels_of(target, kernels).build(&module).unwrap());
    }
}

#[test]
#[ignore = "needs Vulkan, and the runtime's feature for it"]
fn on_vulkan() {
    check(&builder().device(Device::Vulkan).build(&load("vulkan")).unwrap());
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn on_cuda() {
    // The machine with the GPU has this program, and no checkout.
    let module = Module::from_bytes(include_bytes!("../../../compatibility/modules/cuda.eyr"));
    check(&builder().device(Device::Cuda).build(&module.unwrap()).unwrap());
}

/// With `EYRIE_ADD_MODULES` set, it also writes those that are missing. It never replaces one.
#[test]
fn the_model_gives_the_same_when_it_is_compiled_now() {
    let text = std::fs::read_to_string(path("model.ir")).unwrap();
    let model = Model::from_graph(eyrie_graph::text::parse(&text).unwrap());
    let compile = |targets: &[Target]| {
        model.compile(&Options::default().targets(targets.iter().copied())).unwrap()
    };
    check(&builder().build(&compile(&[Portable]).to_module().unwrap()).unwrap());
    for (name, targets) in
        MODULES.iter().filter(|_| std::env::var_os("EYRIE_ADD_MODULES").is_some())
    {
        let path = path(&format!("{name}.eyr"));
        if !path.exists() {
            compile(targets).save(path).unwrap();
        }
    }
}
