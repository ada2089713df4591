//! Text in; trees and errors out.

use eyrie_mlir_text::{
    AffineExpr, AffineMap, AffineOp, Attribute, DYNAMIC, Document, SEGMENTS, Syntax, Text,
};

fn syntax(name: &str) -> Option<Syntax> {
    Some(match name {
        "func.func" => Syntax::Custom(|p, op| p.function(op)),
        "t.slice" => Syntax::Format(
            "% <segment> <mixed:at> <segment> [? , mode = $mode ?] [* , also % *] <attrs> : <signature>",
        ),
        "t.jump" => Syntax::Format("^"),
        _ => return None,
    })
}

fn parse(text: &str) -> Result<Document, String> {
    let text = Text::new("t", text.as_bytes())?;
    eyrie_mlir_text::parse(&text, text.sections().remove(0), &syntax).map_err(|e| text.render(&e))
}

fn attribute(text: &str) -> Attribute {
    let document = parse(&format!("\"t.op\"() {{a = {text}}} : () -> ()")).unwrap();
    document.operations[0].attribute("a").unwrap().clone()
}

#[track_caller]
fn refused(text: &str, words: &str) {
    let error = parse(text).unwrap_err();
    assert!(error.lines().next().unwrap().contains(words) && error.len() < 600, "{error}");
}

#[test]
fn pretty_and_generic_forms_give_one_tree() {
    let document = parse(
        r#"%x, %i = "t.source"() : () -> (tensor<?x2xf32>, index)
        %a = t.slice %x [%i, 3], mode = FAST {flag} : tensor<?x2xf32> to tensor<2xf32>
        %b = "t.slice"(%x, %i) <{at = array<i64: -9223372036854775808, 3>, mode = #t<mode FAST>}>
            {flag, operandSegmentSizes = [1, 1]} : (tensor<?x2xf32>, index) -> tensor<2xf32>"#,
    );
    let [_, pretty, generic] = &document.unwrap().operations[..] else { panic!() };
    assert_eq!(pretty.attributes, generic.attributes);
    assert_eq!(
        (&pretty.operands, &pretty.result_types),
        (&generic.operands, &generic.result_types)
    );
    assert_eq!(pretty.attribute("at").unwrap().to(), Some(vec![DYNAMIC, 3]));
    assert_eq!(pretty.attribute(SEGMENTS).unwrap().to(), Some(vec![1usize, 1]));
}

#[test]
fn attributes() {
    assert_eq!(attribute("-0x10 : i8").to(), Some(-16i64));
    assert_eq!(attribute("0xFF800000 : f32").to(), Some(f64::NEG_INFINITY));
    assert_eq!(attribute("2.5E-1").to(), Some(0.25));
    assert_eq!(attribute(r#""a\"\0A\\""#).as_str(), Some("a\"\n\\"));
    assert_eq!(attribute("@a::@\"b c\"").as_str(), Some("a::b c"));
    assert_eq!(attribute("dense<3> : vector<2xi64>").to(), Some(vec![3i64, 3]));
    assert_eq!(attribute("#t.dims<a = [1], b = 2>").field("b").unwrap().to(), Some(2i64));
    let Attribute::Other { body, .. } = attribute("#t.conv<[b, f]->[\">\"]>") else { panic!() };
    assert_eq!(&*body, "[b, f]->[\">\"]");
}

#[test]
fn affine_operators_bind_as_in_arithmetic() {
    use {AffineExpr::*, AffineOp::*};
    let map: AffineMap = attribute("affine_map<(i)[n] -> (i -1 + n floordiv 2)>").to().unwrap();
    let less =
        AffineExpr::binary(Add, Dimension(0), AffineExpr::binary(Mul, Constant(1), Constant(-1)));
    let half = AffineExpr::binary(FloorDiv, Symbol(0), Constant(2));
    assert_eq!(map.results, [AffineExpr::binary(Add, less, half)]);
}

#[test]
fn a_later_block_may_define_what_an_earlier_one_uses() {
    let text = r#"func @f() { t.jump ^c ^b: "t.use"(%v) : (i1) -> () ^c: %v = "t.make"() : () -> i1 t.jump ^b }"#;
    let document = parse(text).unwrap();
    let blocks = &document.operations[0].regions[0].blocks;
    assert_eq!(blocks[1].operations[0].operands, blocks[2].operations[0].results);
    refused(&text.replace("%v =", "%w ="), "%v is not defined");
}

#[test]
fn marks_and_line_ends_from_windows() {
    refused("\u{feff}// é\r\n\r\n  t.what", "t:3:3: the operation t.what");
    assert_eq!(Text::new("t", b"a\r\n// -----\r\nb").unwrap().sections(), [0..3, 3..14]);
    assert_eq!(Text::new("t", b"\n\xff").err().unwrap(), "t:2: the text is not UTF-8");
}

#[test]
fn faults_in_constants() {
    for (constant, words) in [
        ("dense<[1, 2]> : tensor<3xi8>", "has 2 items; tensor<3xi8> needs 3"),
        ("dense<[1]> : tensor<281474976710656xi64>", "has 1 items"),
        ("dense<> : tensor<2xi8>", "has 0 bytes"),
        ("dense<256> : tensor<i8>", "no value of type i8"),
        ("dense<1.5> : tensor<i32>", "no value of type i32"),
        ("dense<\"0x0G\"> : tensor<i8>", "hexadecimal digits"),
        ("dense<\"0x012\"> : tensor<2xi8>", "hexadecimal digits"),
        ("dense<\"0x010203\"> : tensor<2xi8>", "has 3 bytes"),
        ("dense<1> : tensor<?xi8>", "fixed sizes"),
        ("dense_resource<w> : tensor<i8>", "\"w\" is not in the text"),
        ("dense_resource<__elided__> : tensor<i8>", "was elided"),
    ] {
        refused(&format!("\"t.op\"() {{a = {constant}}} : () -> ()"), words);
    }
}

#[test]
fn a_resource_is_unpacked_once_however_often_it_is_named() {
    let document = parse(
        r#""t.op"() {a = dense_resource<w> : tensor<9xi1>, b = dense_resource<w> : tensor<3x3xi1>} : () -> ()
        {-# dialect_resources: { builtin: { w: "0x010000000501" } } #-}"#,
    );
    let operation = document.unwrap().operations.remove(0);
    let [a, b] = ["a", "b"].map(|name| match operation.attribute(name) {
        Some(Attribute::Dense(dense)) => dense.stored().bytes().clone(),
        _ => panic!("{name} is no constant"),
    });
    assert_eq!((&*a, a.as_ptr()), (&[1, 0, 1, 0, 0, 0, 0, 0, 1][..], b.as_ptr()));
}

#[test]
fn limits() {
    for opening in ["[", "{a = ", "tuple<", "#t.a<a = ", "affine_map<() -> (-"] {
        assert!(parse(&format!("#a = {}", opening.repeat(10_000))).is_err());
    }
    refused(&"\"t.op\"() ({".repeat(10_000), "nested more than 64 deep");
    refused(&format!("#a = loc({})", "\"n\"(".repeat(10_000)), "nested more than 64 deep");
    refused(&format!("#a = affine_map<(i) -> (i{})>", " + i".repeat(10_000)), "256 operators");
    refused("!t = tensor<99999999999x99999999999x0xf32>", "2^48 elements");
    refused("%a:99999999999 = t.jump", "65536 results");
    let aliases = |each: usize| {
        let next = |n| format!("!t{} = tuple<{}>\n", n + 1, vec![format!("!t{n}"); each].join(","));
        "!t0 = i1\n".to_owned() + &String::from_iter((0..1000).map(next))
    };
    refused(&aliases(1), "nested more than 64 deep");
    refused(&aliases(10), "more than 1048576 parts");
}
