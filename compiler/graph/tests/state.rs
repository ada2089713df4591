//! Globals, as the builder turns them into inputs and outputs.

use eyrie_graph::build::{Loop, Trip};
use eyrie_graph::{
    Builder, ElementType, Function, Global, Initial, Module, Parameter, Size, Tensor, Type,
    interpret, text, verify_module,
};

fn globals() -> Vec<Global> {
    let global = |name: &str, size, is_mutable, initial| Global {
        name: name.to_owned(),
        element: ElementType::I64,
        shape: vec![size],
        is_mutable,
        initial,
    };
    let parameter = Parameter { scope: "model".into(), key: "w".into() };
    vec![
        global("log", None, true, Initial::Zeros),
        global("total", Some(1), true, Initial::Constant(vector(&[5]))),
        global("w", Some(1), false, Initial::Parameter(parameter)),
    ]
}

fn vector(values: &[i64]) -> Tensor {
    Tensor::from_slice(&[values.len()], values).unwrap()
}

/// For each element of `x`: at an even position it joins `log`, and at an odd one it becomes `total`.
fn sorting_out() -> Function {
    let mut b = Builder::with_globals("main", &globals());
    let n = Size::from(b.symbol("n", 0, 99));
    let x = b.input("x", Type::new(ElementType::I64, [&n]));
    let start = Loop { limit: Some(n), ..Loop::default() };
    let results = b.repeat(&start, |b, trip, _| {
        let one = b.rearrange(x, &[Size::ONE], |_| vec![trip.clone()])?;
        b.branch(&trip.modulo(2), |b, is_odd| {
            if is_odd {
                b.store_global("total", one)?;
            } else {
                let log = b.load_global("log")?;
                let log = b.concat(&[log, one], 0)?;
                b.store_global("log", log)?;
            }
            Ok(Vec::new())
        })?;
        Ok(Trip { stacked: vec![b.load_global("total")?], ..Trip::default() })
    });
    b.output("totals", results.unwrap()[0]);
    b.finish_pruned().unwrap()
}

#[test]
fn stores_pass_through_branches_and_loops() {
    let function = sorting_out();
    assert_eq!(function.input_names, ["x", "log", "total"]);
    let inputs = [vector(&[1, 2, 3]), vector(&[9]), vector(&[5])];
    let totals = vector(&[5, 2, 2]).reshape(&[3, 1]).unwrap();
    let results = interpret::run(&function, &inputs).unwrap();
    assert_eq!(results, [totals, vector(&[9, 1, 3]), vector(&[2])]);
}

#[test]
fn a_module_with_state_reads_back_from_its_text() {
    let mut b = Builder::initializer("start", &globals());
    let w = b.load_global("w").unwrap();
    b.store_global("log", w).unwrap();
    let (initializers, functions) = (vec![b.finish()], vec![sorting_out()]);
    let module = Module { globals: globals(), initializers, functions };
    verify_module(&module).unwrap();
    let read = text::parse(&module.to_string()).unwrap();
    assert_eq!(read.globals, module.globals);
    assert_eq!(read.to_string(), module.to_string());
}

#[test]
fn a_store_that_cannot_be_is_refused() {
    let mut b = Builder::with_globals("main", &globals());
    let pair = b.constant(vector(&[1, 2]));
    for (global, message) in [("w", "not mutable"), ("total", "2 is not 1"), ("y", "no global")] {
        assert!(b.store_global(global, pair).unwrap_err().message.contains(message), "{global}");
    }
}
