//! Cuts a faulty program down to its first wrong value, and to one call.

use crate::{Fault, Program, check};

/// The text of `fault`, as the least part of `program` that has one shows it.
pub fn report(program: &Program, fault: Fault) -> String {
    let devices = [fault.device];
    let mut least = (program.clone(), fault);
    for candidates in [unscripted, single_calls, single_results] {
        let faulty = |it: Program| check(&it, &devices).err().map(|fault| (it, fault));
        least = candidates(&least.0).into_iter().find_map(faulty).unwrap_or(least);
    }
    format!("{}\n{}", least.1, least.0)
}

fn unscripted(program: &Program) -> Vec<Program> {
    Vec::from_iter(program.script.as_ref().map(|_| Program { script: None, ..program.clone() }))
}

fn single_calls(program: &Program) -> Vec<Program> {
    let with = |inputs: &Vec<_>| Program { calls: vec![inputs.clone()], ..program.clone() };
    program.calls.iter().map(with).collect()
}

/// The program as far as each of its values, the earliest first.
fn single_results(program: &Program) -> Vec<Program> {
    let ops = program.function.body.ops.iter().enumerate();
    let results = ops.flat_map(|(position, op)| op.results.iter().map(move |&it| (position, it)));
    let ending_at = |(position, result)| {
        let mut shorter = program.clone();
        let function = &mut shorter.function;
        function.body.ops.truncate(position + 1);
        (function.body.results, function.output_names) = (vec![result], vec!["y".to_owned()]);
        function.body.remove_dead_ops();
        shorter
    };
    results.map(ending_at).collect()
}
