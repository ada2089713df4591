//! What `profile` counts and writes. Nothing here depends on how long a call takes.

use serde_json::{Value, json};

use crate::onnx;
use crate::sandbox::Sandbox;

fn profile(sandbox: &Sandbox, arguments: &str) -> Value {
    serde_json::from_str(&sandbox.stdout(&format!("profile --seconds=0 --json {arguments}")))
        .unwrap()
}

/// `sum = a + b`, by a node of this name.
fn with_addition(name: &str) -> Sandbox {
    let (sandbox, both) = (Sandbox::new(), &["a", "b"]);
    let mut graph = onnx::graph(onnx::FLOAT, both, &[("Add", both, "sum")]);
    graph.node[0].name = name.into();
    sandbox.write("add.onnx", onnx::encode(graph));
    sandbox
}

#[test]
fn a_compiled_module_counts_the_work_of_the_sizes_that_it_is_called_with() {
    let sandbox = with_addition("plus");
    sandbox.stdout("compile add.onnx -o add.eyr");
    for n in [3.0, 100_000.0] {
        let report = profile(&sandbox, &format!("add.eyr --dim n={n}"));
        let [row] = &report["dispatches"].as_array().unwrap()[..] else { panic!("{report}") };
        assert_eq!([&row["flops"], &row["bytes"]], [n, 12.0 * n]);
        assert_eq!(row["sources"], json!([[{ "kind": "Add", "name": "plus" }]]));
        let is_serial = report["serial_share"].as_f64().unwrap() > 1.0 - 1e-9;
        assert_eq!(is_serial, row["workgroups"] == json!([1, 1, 1]), "{report}");
    }
    assert_eq!(profile(&sandbox, "add.eyr --dim n=0")["dispatches"], json!([]));
}

#[test]
fn the_table_accounts_for_the_whole_call_and_the_trace_for_each_dispatch() {
    let sandbox = Sandbox::new();
    let table = sandbox.stdout("profile digits.onnx --seconds=0 --dim batch=5 --trace=t.json");
    let rows = table.lines().skip(5).map(|line| Vec::from_iter(line.split_whitespace()));
    let share = |row: Vec<&str>| row[1].trim_end_matches('%').parse::<f64>().unwrap();
    assert!((rows.clone().map(share).sum::<f64>() - 100.0).abs() < 1.0, "{table}");
    let dispatches: usize = rows.filter_map(|row| row[2].parse::<usize>().ok()).sum();

    let trace: Value = serde_json::from_slice(&sandbox.read("t.json")).unwrap();
    let events = &trace["traceEvents"].as_array().unwrap()[1..];
    assert_eq!(events.len(), dispatches);
    assert!(events.iter().map(|event| event["ts"].as_f64()).is_sorted());
    // Five rows of 512 features meet 10 columns, and then a bias.
    let products = events.iter().rfind(|event| event["name"].as_str().unwrap().contains("Gemm"));
    assert_eq!(products.unwrap()["args"]["flops"], 5 * 10 * (2 * 512 + 1));
}

#[test]
fn a_name_stays_text() {
    let sandbox = with_addition("</script><!--\u{1b}[2J\n{data}");
    let table = sandbox.stdout("profile add.onnx --seconds=0 --html=p.html");
    let spelled = r"</script><!--\u{1b}[2J\n{data}";
    assert!(table.contains(spelled), "{table}");
    let page = String::from_utf8(sandbox.read("p.html")).unwrap();
    let data = page.split_once("id=\"data\">").unwrap().1.split_once('<').unwrap().0;
    let data: Value = serde_json::from_str(data).unwrap();
    assert_eq!(data["dispatches"][0]["sources"][0][0]["name"], spelled);
}

#[test]
fn the_reference_interpreter_has_no_profile() {
    Sandbox::new().fails("profile pair.onnx --device=reference", 2, &["no dispatches"]);
}
