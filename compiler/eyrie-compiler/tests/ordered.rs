//! The kernels of scatter, scan and sort against the reference interpreter, on every target.

use eyrie_compiler::internal::{ModelExt, OptionsExt};
use eyrie_compiler::{Model, Options, Phase, Target};
use eyrie_differential::simulated;
use eyrie_graph::{ElementType, Function, Literal, Module, Tensor, TensorExt, Type, interpret};
use eyrie_runtime::{Session, TensorView};
use fastrand::Rng;

/// The values of `a`, `b` and `c`: empty axes, ragged vectors, and enough for several workgroups.
const SIZES: &[[usize; 3]] =
    &[[0, 3, 2], [2, 0, 3], [2, 3, 0], [1, 1, 1], [3, 2, 1], [2, 17, 67], [40, 65, 1], [2, 9, 300]];

fn model(text: &str, [a, b, c]: [&str; 3]) -> (Function, Model) {
    let text = text.replace('A', a).replace('B', b).replace('C', c);
    let function: Function = text.parse().unwrap();
    (function.clone(), Model::from_graph(Module::from(function)))
}

fn sessions(model: &Model) -> Vec<Session> {
    let tuned = |target| Options::default().tune_for(Some(target));
    let portable = Options::default().target(Target::Portable);
    let cpus = [tuned(Target::X86_64V3), tuned(Target::X86_64V4), portable].map(|options| {
        let module = model.compile(&options).unwrap().to_module().unwrap();
        Session::builder().threads(2).build(&module).unwrap()
    });
    let simulate = |(_, gpu)| simulated::session(model, &simulated::options(gpu), &gpu).unwrap();
    cpus.into_iter().chain(simulated::GPUS.map(simulate)).collect()
}

/// Small whole numbers, so that there are ties, and sums are exact in any grouping.
fn inputs(function: &Function, sizes: [usize; 3]) -> Vec<Tensor> {
    let mut random = Rng::with_seed(sizes[1] as u64);
    let size = |size: &eyrie_graph::Size| {
        size.as_usize().unwrap_or_else(|| sizes["abc".find(&size.to_string()).unwrap()])
    };
    let mut tensor = |ty: &Type| {
        let shape: Vec<_> = ty.shape.iter().map(size).collect();
        let most = if ty.element == ElementType::I64 { sizes[1] as i128 + 1 } else { 3 };
        let element = |_| Literal::from_int(ty.element, random.i128(-2..=most));
        Tensor::from_literals(ty.element, &shape, (0..shape.iter().product()).map(element)).unwrap()
    };
    function.body.parameters.iter().map(|&input| tensor(&function.values[input])).collect()
}

fn call(session: &Session, inputs: &[Tensor]) -> Vec<Tensor> {
    session.call(&inputs.iter().map(TensorView::from).collect::<Vec<_>>()).unwrap()
}

/// Checks `text` with `A`, `B` and `C` as symbols, and as constants.
fn check(text: &str) {
    let builds: [(_, &[_]); 3] = [
        (["a", "b", "c"], SIZES),
        (["300", "70", "1"], &[[300, 70, 1]]),
        (["2", "150", "141"], &[[2, 150, 141]]),
    ];
    for (names, calls) in builds {
        let (function, model) = model(text, names);
        let sessions = sessions(&model);
        for &sizes in calls {
            let inputs = inputs(&function, sizes);
            let expected = interpret::run(&function, &inputs).unwrap();
            for (target, session) in sessions.iter().enumerate() {
                assert!(call(session, &inputs) == expected, "target {target}, {names:?} {sizes:?}");
            }
        }
    }
}

#[test]
fn scatter_applies_duplicates_in_order_and_skips_rows_that_are_outside() {
    check(
        "function main(x = %0: i32[A, B, C], rows = %1: i64[A, 20], new = %2: i32[A, 20, C]) {
           %3: i32[A, B, C] = scatter(%0, %1, %2) by { add(mul($0, 3:i32), $1) }
           return y = %3
         }",
    );
}

#[test]
fn scatter_takes_tuples_of_narrow_types_and_a_base_as_its_own_update() {
    check(
        "function main(x = %0: bf16[A, B, C], y = %1: i1[A, B, C], rows = %2: i64[A, B]) {
           %3: bf16[A, B, C], %4: i1[A, B, C] = scatter(%0, %1, %2, %0, %1) by {
             select($1, add($0, $2), $2), true
           }
           return x = %3, y = %4
         }",
    );
}

#[test]
fn scan_sums_and_carries_tuples() {
    check(
        "function main(x = %0: f32[A, B, C], y = %1: f16[A, B, C], z = %2: i64[A, B, C]) {
           %3: f32[A, B, C] = scan(%0) by add
           %4: f16[A, B, C], %5: i64[A, B, C] = scan(%1, %2) in order from -inf:f16, 7 by {
             s0 = le($0, $2)
             select(s0, $2, $0), select(s0, sub($3, $1), $1)
           }
           return sum = %3, best = %4, mark = %5
         }",
    );
}

#[test]
fn sort_is_stable() {
    check(
        "function main(x = %0: f16[A, B], y = %1: i1[A, B]) {
           %2: i64[A, B] = map { index(@1) }
           %3: f16[A, B], %4: i1[A, B], %5: i64[A, B] = sort(%0, %1, %2) by { lt($3, $0) }
           return x = %3, y = %4, order = %5
         }",
    );
}

#[test]
fn sort_gives_a_permutation_whatever_its_comparison_says() {
    for less in ["true", "eq(rem(add(mul($0, 7), $1), 3), 0)"] {
        let text = format!(
            "function main(x = %0: i64[A, B]) {{
               %1: i64[A, B] = map {{ index(@1) }}
               %2: i64[A, B] = sort(%1) by {{ {less} }}
               return y = %2
             }}"
        );
        let (function, model) = model(&text, ["a", "b", "c"]);
        let inputs = inputs(&function, [1, 333, 0]);
        let compiled = sessions(&model).into_iter().map(|session| call(&session, &inputs));
        for results in compiled.chain([interpret::run(&function, &inputs).unwrap()]) {
            let mut positions = results[0].as_slice::<i64>().unwrap().to_vec();
            positions.sort_unstable();
            assert!(positions.into_iter().eq(0..333));
        }
    }
}

#[test]
fn work_on_constants_is_done_when_compiling() {
    let text = "function main() {
      %0: i64[1, 3] = constant [3, 1, 2]
      %1: i64[1, 3] = sort(%0) by { lt($0, $1) }
      return y = %1
    }";
    let optimised = model(text, [""; 3]).1.compile_to(Phase::GlobalOpt, &Options::default());
    assert!(optimised.unwrap().contains("constant [1, 2, 3]"));
}
