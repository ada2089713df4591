//! The instructions that each CPU's hottest loops compile to.

use eyrie_graph::{Function, Module};

use super::*;
use crate::pipeline::optimize;

/// The products of a matrix of bytes, less a zero point, and another of so many columns.
fn bytes(columns: usize) -> String {
    format!(
        "function main(x = %0: ui8[120, 512], z = %1: ui8[], y = %2: i8[512, {columns}]) {{
            %3: i32[120, 512] = map {{ sub(cast<i32>(%0[@0, @1]), cast<i32>(%1[])) }}
            %4: i32[512, {columns}] = map {{ cast<i32>(%2[@0, @1]) }}
            %5: i32[120, {columns}] = reduce [512] {{ mul(%3[@0, @2], %4[@2, @1]) }} by add
            return sums = %5
        }}"
    )
}

fn floats(columns: usize) -> String {
    format!(
        "function main(x = %0: f32[120, 512], y = %1: f32[512, {columns}]) {{
            %2: f32[120, {columns}] = reduce [512] {{ mul(%0[@0, @2], %1[@2, @1]) }} by add
            return sums = %2
        }}"
    )
}

/// The instructions of the loop that holds the most of `instruction`, in the code for `graph`.
fn hottest_loop(graph: &str, machine: &Machine, instruction: &str) -> Vec<String> {
    let options = Options::default().precision(Precision::Bf16);
    let backend = Backend::for_machine(Target::Host, Some(machine), &options);
    let mut module = Module::from(graph.parse::<Function>().unwrap());
    optimize(&mut module, &options, &backend).unwrap();
    let mut executable = Executable::default();
    eyrie_flow::form_dispatches(&mut module.functions[0]);
    executable.add(&mut module.functions[0], &backend.shape);
    let text = eyrie_llvm::assembly(&executable.kernels(), machine).unwrap();
    let branch = if machine.architecture() == "x86_64" { "\n\tj" } else { "\n\tb" };
    let blocks = text.split("\n.LBB").map(|block| block.split(branch).next().unwrap());
    let hottest = blocks.max_by_key(|block| block.matches(instruction).count()).unwrap();
    hottest.lines().skip(1).map(|line| line.trim().to_owned()).collect()
}

#[test]
#[ignore = "needs libLLVM"]
fn a_tile_of_dot_products_has_their_instruction_and_no_spill() {
    let (bytes, floats) = (&bytes(64), &floats(64));
    for (mut machine, feature, graph, instruction, vectors) in [
        (Machine::x86_64_v3(), "avxvnni", bytes, "vpdpbusd", 2),
        (Machine::x86_64_v4(), "avx512vnni", bytes, "vpdpbusd", 4),
        (Machine::x86_64_v4(), "avx512bf16", floats, "vdpbf16ps", 4),
    ] {
        machine.features.push(feature.to_owned());
        let body = hottest_loop(graph, &machine, instruction);
        let count = |part: &str| body.iter().filter(|line| line.contains(part)).count();
        let listing = format!("{feature}:\n{}", body.join("\n"));
        // Each step of six rows has its products, the loads of the panel, and the broadcasts.
        let steps = (count(instruction) / (6 * vectors)).max(1);
        assert_eq!(count(instruction), steps * 6 * vectors, "{listing}");
        assert_eq!(count("mm"), steps * (6 * vectors + vectors + 6), "{listing}");
        assert_eq!(count("%rsp"), 0, "{listing}");
    }
}

#[test]
#[ignore = "needs libLLVM"]
fn a_tile_on_arm_is_loads_and_products_with_no_spill() {
    let [plain, dotprod, i8mm] = &Machine::aarch64();
    // For one trip: the products, and the most other instructions that compute on vectors.
    for (machine, graph, instruction, products, others) in [
        (plain, floats(64), "fmla", 4 * 5 * 4, 0),
        (plain, floats(36), "fmla", 4 * 6 * 3, 0),
        (plain, floats(8), "fmla", 4 * 8 * 2, 0),
        (dotprod, bytes(96), "sdot", 4 * 6 * 3, 0),
        (dotprod, bytes(8), "sdot", 4 * 8 * 2, 0),
        (i8mm, bytes(96), "smmla", 6 * 3, 2 * 3 + 3),
        (i8mm, bytes(8), "smmla", 8 * 2, 2 * 2 + 4),
        (plain, bytes(96), "smull", 4 * 4 * 3 * 2, 4 * (4 * 3 * 2 + 4 * 3 + 3 * 2)),
    ] {
        let body = hottest_loop(&graph, machine, instruction);
        let count = |part: &str| body.iter().filter(|line| line.contains(part)).count();
        let listing = format!("{:?}:\n{}", machine.features, body.join("\n"));
        assert_eq!(count(instruction), products, "{listing}");
        assert!(count("\tv") <= products + others, "{listing}");
        assert_eq!(count("sp"), 0, "{listing}");
    }
}

#[test]
#[ignore = "needs libLLVM"]
fn a_tile_on_riscv_multiplies_by_scalars_with_no_spill() {
    let machine = Machine::riscv64();
    for (graph, instruction, products) in [
        (floats(64), ".vf", 4 * 5 * 2),
        (floats(24), ".vf", 4 * 3 * 3),
        (bytes(64), ".vx", 4 * 4 * 2 * 2),
    ] {
        let body = hottest_loop(&graph, &machine, instruction);
        let count = |part: &str| body.iter().filter(|line| line.contains(part)).count();
        let listing = body.join("\n");
        assert_eq!(count(instruction), products, "{listing}");
        assert_eq!([count("sp"), count("vset")], [0, 0], "{listing}");
    }
}
