//! Each strategy of a GPU is the one chosen where it should be, and computes what the reference
//! interpreter does. The kernels run in the simulator.

mod ptx;
mod spirv;

use eyrie_compiler::internal::ModelExt;
use eyrie_compiler::internal::gpu::{self, Gpu};
use eyrie_compiler::{Model, Options, Phase};
use eyrie_differential::simulated;
use eyrie_graph::{Function, Literal, Module, Size, Tensor, TensorExt, Type, interpret};
use eyrie_runtime::TensorView;
use fastrand::Rng;

const SOFTMAX: &str = "function main(x = %0: f32[40, N]) {
  %1: f32[40] = reduce [N] { %0[@0, @1] } by max  at Softmax \"softmax\"
  %2: f32[40, N] = map { exp(sub(%0[@0, @1], %1[@0])) }  at Softmax \"softmax\"
  %3: f32[40] = reduce [N] { %2[@0, @1] } by add  at Softmax \"softmax\"
  %4: f32[40, N] = map { div(%2[@0, @1], %3[@0]) }  at Softmax \"softmax\"
  return y = %4
}";

fn model(text: &str) -> (Function, Model) {
    let function: Function = text.parse().unwrap();
    (function.clone(), Model::from_graph(Module::from(function)))
}

/// The text of the kernels, after checking their results with every symbol at each of `sizes`.
fn check_with(text: &str, gpu: Gpu, options: &Options, sizes: &[usize]) -> Vec<String> {
    let (function, model) = model(text);
    let session = simulated::session(&model, options, &gpu).unwrap();
    for &size in sizes {
        let mut random = Rng::with_seed(size as u64);
        let mut tensor = |ty: &Type| {
            let shape = Vec::from_iter(
                ty.shape.iter().map(|it: &Size| it.evaluate(&|_| size as i64) as usize),
            );
            let element = |_| Literal::from_int(ty.element, random.i128(-2..=2));
            Tensor::from_literals(ty.element, &shape, (0..shape.iter().product()).map(element))
                .unwrap()
        };
        let inputs =
            Vec::from_iter(function.body.parameters.iter().map(|&it| tensor(&function.values[it])));
        let actual = session.call(&Vec::from_iter(inputs.iter().map(TensorView::from))).unwrap();
        for (actual, expected) in actual.iter().zip(interpret::run(&function, &inputs).unwrap()) {
            assert_eq!(actual.shape(), expected.shape());
            for (a, b) in
                actual.literals().zip(expected.literals()).map(|(a, b)| (a.to_f64(), b.to_f64()))
            {
                assert!((a - b).abs() <= 1e-5 * b.abs().max(1.0), "{a} is not {b} at size {size}");
            }
        }
    }
    let executable = gpu::compile(&model, options).unwrap().1;
    executable.kernels().iter().map(|(_, kernel)| kernel.to_string()).collect()
}

/// The text of the only dispatch: its kernel, or one for each class of sizes.
#[track_caller]
fn check(text: &str, gpu: Gpu, sizes: &[usize]) -> String {
    let options = simulated::options(gpu);
    let launches = model(text).1.compile_to(Phase::Executables, &options).unwrap();
    assert_eq!(launches.matches("= launch ").count(), 1, "{launches}");
    check_with(text, gpu, &options, sizes).join("\n")
}

fn refusal(text: &str, options: &Options) -> String {
    gpu::compile(&model(text).1, options).err().expect("it is refused").to_string()
}

/// `relu(a·b)`, with the operands of `ty`, each as it stands or transposed.
fn matmul(ty: &str, [m, k, n]: [&str; 3], transposed: [bool; 2]) -> String {
    let order = |n: usize, a: &str, b: &str| match transposed[n] {
        true => format!("[{b}, {a}]"),
        false => format!("[{a}, {b}]"),
    };
    let cast = |load: String| if ty == "f32" { load } else { format!("cast<f32>({load})") };
    format!(
        "function main(a = %0: {ty}{}, b = %1: {ty}{}) {{
           %2: f32[{m}, {n}] = reduce [{k}] {{ mul({}, {}) }} by add  at MatMul \"dense\"
           %3: f32[{m}, {n}] = map {{ max(%2[@0, @1], 0.0) }}  at Relu \"relu\"
           return y = %3
         }}",
        order(0, m, k),
        order(1, k, n),
        cast(format!("%0{}", order(0, "@0", "@2"))),
        cast(format!("%1{}", order(1, "@2", "@1"))),
    )
}

fn script(node: &str, settings: &str) -> String {
    format!(
        "transform.sequence failures(propagate) {{
         ^bb0(%all: !transform.any_op):
           %node = transform.eyrie.match names [{node:?}] in %all : (!transform.any_op) -> !transform.any_op
           transform.eyrie.configure %node {{{settings}}} : !transform.any_op
         }}"
    )
}

#[test]
fn a_matmul_goes_through_shared_memory_with_its_epilogue() {
    for (_, gpu) in simulated::GPUS {
        let kernel =
            check(&matmul("f32", ["m", "36", "72"], [false; 2]), gpu, &[0, 1, 3, 4, 48, 49, 257]);
        assert!(
            kernel.contains("shared f32[")
                && !kernel.contains("mma")
                && !kernel.contains("scratch")
        );
        assert_eq!(kernel.contains("copy_async"), gpu.async_copies);
    }
}

#[test]
fn an_unknown_number_of_rows_has_a_kernel_for_each_class() {
    let text = matmul("f32", ["m", "512", "512"], [false; 2]);
    let executable = gpu::compile(&model(&text).1, &simulated::options(Gpu::CUDA)).unwrap().1;
    let kernels = Vec::from_iter(executable.kernels().iter().map(|(_, it)| it.to_string()));
    let is_tiled = Vec::from_iter(kernels.iter().map(|kernel| kernel.contains("copy_async")));
    assert_eq!(is_tiled, [false, true, true, true, true]);
}

#[test]
fn a_long_sum_with_few_results_is_shared_by_layers() {
    for (ty, gpu) in
        [("f32", Gpu::CUDA), ("f16", Gpu::CUDA), ("i32", Gpu::CUDA), ("f32", Gpu::VULKAN)]
    {
        for transposed in [[false; 2], [true; 2]] {
            let kernel = check(&matmul(ty, ["19", "1000", "20"], transposed), gpu, &[0]);
            assert!(kernel.matches("barrier").count() >= 4, "{kernel}");
        }
    }
}

#[test]
fn sixteen_bit_operands_are_copied_to_tensor_cores_in_any_layout() {
    for (ty, transposed) in
        [("f16", [false, false]), ("bf16", [false, true]), ("f16", [true, false])]
    {
        let kernel = check(&matmul(ty, ["45", "1624", "40"], transposed), Gpu::CUDA, &[0]);
        assert!(kernel.contains(&format!("mma {ty}")) && kernel.contains("await_copies but 1"));
        assert!(kernel.contains("copy_async"));
    }
    let ragged = check(&matmul("bf16", ["m", "37", "29"], [false; 2]), Gpu::CUDA, &[0, 1, 7, 67]);
    assert!(ragged.contains("mma bf16") && !ragged.contains("copy_async"));
}

#[test]
fn tf32_is_used_only_when_asked_for() {
    for transposed in [[false; 2], [true; 2]] {
        let gpu = Gpu { tf32: true, ..Gpu::CUDA };
        assert!(
            check(&matmul("f32", ["37", "44", "52"], transposed), gpu, &[0]).contains("mma tf32")
        );
    }
}

#[test]
fn a_large_product_has_large_blocks() {
    for (ty, gpu) in [("f16", Gpu::CUDA), ("f32", Gpu::CUDA), ("f32", Gpu::VULKAN)] {
        let kernel =
            check(&matmul(ty, ["131", "40", "136"], [false; 2]), Gpu { resident: 4, ..gpu }, &[0]);
        assert!(kernel.contains("invocations 256") && !kernel.contains("scratch"), "{kernel}");
    }
}

#[test]
fn a_padded_convolution_copies_its_windows_and_zeros() {
    let text = "function main(x = %0: f16[9, 9, 16], w = %1: f16[3, 3, 16, 24]) {
      %2: f32[9, 9, 24] = reduce [3, 3, 16] {
        s0 = %0[@0 + @3 - 1, @1 + @4 - 1, @5 if @0 + @3 >= 1, 9 >= @0 + @3, @1 + @4 >= 1, 9 >= @1 + @4 else 0.0:f16]
        mul(cast<f32>(s0), cast<f32>(%1[@3, @4, @5, @2]))
      } by add
      return y = %2
    }";
    let kernel = check(text, Gpu::CUDA, &[0]);
    assert!(kernel.contains("mma f16") && !kernel.contains("= load %"), "{kernel}");
    assert!(check(text, Gpu::VULKAN, &[0]).contains("shared f32["));
}

#[test]
fn a_softmax_is_one_kernel_of_shuffles() {
    for (_, gpu) in simulated::GPUS {
        let kernel = check(&SOFTMAX.replace('N', "384"), gpu, &[0]);
        assert!(
            kernel.contains(&format!(", {}\n", gpu.subgroup / 2)) && kernel.contains("shuffle_xor")
        );
        assert!(!kernel.contains("scratch"));
        let (text, options) = (SOFTMAX.replace('N', "n"), simulated::options(gpu));
        let [short, long] = &check_with(&text, gpu, &options, &[0, 1, 333, 2049])[..] else {
            panic!("short and long rows each have a kernel");
        };
        assert!(!short.contains("scratch") && long.contains("scratch"));
    }
    let plain = Gpu { subgroup: 1, ..Gpu::VULKAN };
    assert!(!check(&SOFTMAX.replace('N', "384"), plain, &[0]).contains("shuffle_xor"));
}

#[test]
fn long_rows_get_fewer_workgroups_and_not_more_scratch() {
    let (model, gpu) =
        (model(&SOFTMAX.replace('N', "n")).1, Gpu { scratch_bytes: 64 << 10, ..Gpu::CUDA });
    check(&SOFTMAX.replace('N', "n"), gpu, &[0, 5, 700, 5000]);
    let launches = model.compile_to(Phase::Executables, &simulated::options(gpu));
    let launches = launches.unwrap();
    let workgroups = launches.rsplit_once("workgroups [").unwrap().1.split_once(']').unwrap().0;
    assert!(workgroups.contains("65536 / "), "{workgroups}");
}

#[test]
fn attention_is_one_kernel_on_tensor_cores() {
    let text = "function main(q = %0: f16[2, L, 16], k = %1: f16[2, 40, 16], v = %2: f16[2, 40, 16]) {
      %3: f32[2, L, 40] = reduce [16] { mul(cast<f32>(%0[@0, @1, @3]), cast<f32>(%1[@0, @2, @3])) } by add
      %4: f32[2, L] = reduce [40] { %3[@0, @1, @2] } by max
      %5: f16[2, L, 40] = map { cast<f16>(max(add(sub(%3[@0, @1, @2], %4[@0, @1]), 8.0), 0.0)) }
      %6: f32[2, L, 16] = reduce [40] { mul(cast<f32>(%5[@0, @1, @3]), cast<f32>(%2[@0, @3, @2])) } by add
      return y = %6
    }";
    for length in ["50", "n"] {
        let kernel = check(&text.replace('L', length), Gpu::CUDA, &[1, 50]);
        assert!(kernel.contains("mma f16") && !kernel.contains("scratch"));
        check(&text.replace('L', length), Gpu::VULKAN, &[1, 50]);
    }
}

#[test]
fn a_map_moves_vectors_and_stores_whole_words() {
    let text = "function main(x = %0: f32[a, b], y = %1: f32[b]) {
      %2: i1[a, b] = map { lt(%0[@0, @1], %1[@1]) }
      return z = %2
    }";
    let kernel = check(text, simulated::GPUS[1].1, &[1, 3, 67]);
    assert!(kernel.contains("4xui8") && !kernel.contains("store_atomic"));
}

#[test]
fn everything_compiles_without_shared_memory() {
    let gpu = Gpu { shared_bytes: 0, ..Gpu::CUDA };
    for text in [matmul("f16", ["45", "24", "40"], [false; 2]), SOFTMAX.replace('N', "384")] {
        assert!(!check(&text, gpu, &[0]).contains("shared"));
    }
}

#[test]
fn a_script_sets_the_tile_and_the_workgroup() {
    let text = matmul("f32", ["45", "20", "40"], [false; 2]);
    for (_, gpu) in simulated::GPUS {
        let options = |settings| simulated::options(gpu).transform("s", &script("dense", settings));
        let scripted = options("tile_sizes = [7, 24], register_rows = 3, workgroup_size = [32, 2]");
        assert!(check_with(&text, gpu, &scripted, &[0])[0].contains("invocations 64"));
        let launches = model(&text).1.compile_to(Phase::Executables, &scripted).unwrap();
        assert!(
            launches.contains(&format!("workgroups [{}, 2, 1]", gpu.grid[0].min(7))),
            "{launches}"
        );
        assert!(
            refusal(&text, &options("workgroup_size = [48]"))
                .contains("power of two of invocations")
        );
    }
}

#[test]
fn fusion_keeps_within_the_bindings() {
    let text = "function main(x = %0: f32[40, 64], a = %1: f32[64], b = %2: f32[64]) {
      %3: f32[40] = reduce [64] { mul(%0[@0, @1], %1[@1]) } by max
      %4: f32[40, 64] = map { add(%3[@0], %2[@1]) }
      return y = %4
    }";
    for (bindings, kernels) in [(6, 1), (5, 2)] {
        let gpu = Gpu { bindings, ..Gpu::VULKAN };
        assert_eq!(check_with(text, gpu, &simulated::options(gpu), &[0]).len(), kernels);
    }
    let few = simulated::options(Gpu { bindings: 2, ..Gpu::VULKAN });
    assert!(refusal(text, &few).contains("it needs 3 buffers, and the device allows 2"));
}

/// A function of `count` inputs of type `ty`, with one operation.
fn crowd(count: usize, ty: &str, operation: &str) -> String {
    let inputs = Vec::from_iter((0..count).map(|n| format!("x{n} = %{n}: {ty}"))).join(", ");
    format!("function main({inputs}) {{\n %{count}: {operation}\n return y = %{count}\n}}")
}

#[test]
fn an_operation_with_more_operands_than_bindings_is_divided() {
    let kernels = |text: String| {
        check_with(&text, Gpu::VULKAN, &simulated::options(Gpu::VULKAN), &[0, 1, 37]).len()
    };
    let sum = |terms: &dyn Fn(usize) -> String| {
        (1..40).fold(terms(0), |sum, n| format!("add({sum}, {})", terms(n)))
    };
    let joined = (0..40).fold("0:i8".to_owned(), |rest, n| {
        format!("%{n}[@0, @1 - {0} if @1 >= {0}, {1} >= @1 else {rest}]", 3 * n, 3 * n + 2)
    });
    assert!(kernels(crowd(40, "i8[n, 3]", &format!("i8[n, 120] = map {{ {joined} }}"))) > 1);
    let (left, right) = (sum(&|n| format!("%{n}[@0, @2]")), "%0[@1, @2]");
    let product = format!("f32[n, n] = reduce [5] {{ mul({left}, {right}) }} by add");
    assert!(kernels(crowd(40, "f32[n, 5]", &product)) > 1);
}

#[test]
fn what_a_device_lacks_is_refused_by_name() {
    let narrow = Gpu { wide_types: false, ..Gpu::VULKAN };
    check(&matmul("f32", ["9", "k", "n"], [false; 2]), narrow, &[5]);
    let options = simulated::options(narrow);
    assert!(refusal(&matmul("f64", ["8"; 3], [false; 2]), &options).contains("it needs f64"));
    let huge = matmul("f32", ["8", "8", "4294967296"], [false; 2]);
    assert!(refusal(&huge, &options).contains("exceeds 32 bits"));
}

#[test]
fn a_reduction_of_more_steps_than_an_index_holds_is_refused() {
    let distances = |n: &str| {
        format!(
            "function main(x = %0: f32[2, {n}]) {{
               %1: f32[2] = reduce [{n}, {n}] {{ abs(sub(%0[@0, @1], %0[@0, @2])) }} by add
               return y = %1
             }}"
        )
    };
    check(&distances("n"), Gpu::VULKAN, &[0, 3, 37]);
    let options = simulated::options(Gpu::VULKAN);
    assert!(refusal(&distances("70001"), &options).contains("exceeds 32 bits"));

    let session = simulated::session(&model(&distances("n")).1, &options, &Gpu::VULKAN).unwrap();
    let points = vec![0.0f32; 2 * 70_001];
    let error = session.call(&[TensorView::new(&[2, 70_001], &points).unwrap()]).unwrap_err();
    assert!(error.to_string().contains("exceeds 32 bits"), "{error}");
}

#[test]
fn an_index_may_pass_32_bits_on_its_way() {
    let text = "function main(x = %0: f32[1000]) {
      %1: f32[1000] = map { %0[(5000011*@0) / 7000003] }
      return y = %1
    }";
    check(text, Gpu::VULKAN, &[1]);
}

#[test]
fn an_index_that_is_data_has_all_its_bits() {
    let text = "function main(x = %0: i64[n]) {
      %1: i64[n] = map { sub(index(4294967296*@0 + n), mul(4294967296, %0[@0])) }
      return y = %1
    }";
    check(text, Gpu::CUDA, &[9]);
}

#[test]
fn a_symbolic_index_past_32_bits_fails_the_call() {
    let text = "function main(x = %0: f32[n]) {
      %1: f32[100000, n] = map { %0[@1] }
      %2: f32[100000*n] = reshape %1
      %3: f32[n] = map { %2[100000*@0] }  at Slice \"sparse\"
      return y = %3
    }";
    let options = simulated::options(Gpu::CUDA);
    check_with(text, Gpu::CUDA, &options, &[0, 3]);
    let session = simulated::session(&model(text).1, &options, &Gpu::CUDA).unwrap();
    let x = vec![0f32; 100_003];
    let error = session.call(&[TensorView::new(&[x.len()], &x).unwrap()]).unwrap_err().to_string();
    assert!(error.contains("sparse") && error.contains("must fit in 32 bits"), "{error}");
}
