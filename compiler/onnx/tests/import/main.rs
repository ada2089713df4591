//! Imports small models and runs them on the reference interpreter. The expected values are the
//! standard's.

mod compiled;
mod files;
mod limits;
mod model;
mod operators;
mod ordered;
mod reading;
mod scopes;
mod sizes;

#[test]
fn the_docs_list_the_operators() {
    const HEADING: &str = "| family | operators |";
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/onnx.md");
    let page = std::fs::read_to_string(path).unwrap();
    let current = page[..page.find(HEADING).unwrap()].to_owned() + &eyrie_onnx::operator_table();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, current).unwrap();
    } else {
        assert!(page == current, "run `UPDATE_DOCS=1 cargo test -p eyrie-onnx docs`");
    }
}
