//! Files as exporters write them, and files that are broken.

use std::fs;
use std::path::Path;

use eyrie_graph::{ElementType, OpKind, interpret};
use eyrie_onnx::{Options, decode_tensor, encode_tensor, external_files, import_bytes, proto};
use eyrie_types::{Bytes, ElementTypeExt};
use prost::Message;

use crate::model::{assert_close, check, failure, import, initializer, model, node, run, tensor};

#[test]
fn one_error_lists_all_that_is_unsupported() {
    let text = "input x f32[1]; a = StringSplit x; b = StringSplit x; c = ai.onnx.ml.Scaler x; d = Relu x leak=1";
    assert_eq!(
        failure(text, &[]),
        "unsupported operators: Relu with attribute \"leak\" (1 node, \"d\"), \
         StringSplit (2 nodes, such as \"a\"), ai.onnx.ml.Scaler (1 node, \"c\")"
    );
}

#[test]
fn nodes_may_come_in_any_order_but_not_in_a_cycle() {
    let text = "input x i32[1]; c = Add b a; b = Neg a; a = Mul x x; output c; output a";
    check(text, &["i32[1] 3"], &["i32[1] 0", "i32[1] 9"]);
    assert!(failure("a = Neg b; b = Neg a", &[]).contains("its own output"));
    assert!(failure("a = Neg b", &[]).contains("nothing computes its input \"b\""));
}

#[test]
fn outputs_may_be_inputs_or_constants_that_are_also_listed_as_inputs() {
    let text =
        "input w i32[1]; input →/x:0 i32[1]; const w i32[1] 7; output w; output →/x:0; output w";
    check(text, &["i32[1] 3"], &["i32[1] 7", "i32[1] 3", "i32[1] 7"]);
}

#[test]
fn functions_are_inlined_with_their_attributes() {
    let mut model = model("input x f32[1]; a = mine.Leak x slope=0.5; y = mine.Leak a");
    model.functions.push(proto::Function {
        name: "Leak".into(),
        domain: "mine".into(),
        input: vec!["x".into(), "absent".into()],
        output: vec!["y".into()],
        node: vec![node("a = LeakyRelu x alpha=@slope"), node("y = Clip a absent")],
        attribute_proto: node("_ = _ slope=0.25").attribute,
        ..Default::default()
    });
    assert_close(&run(&model, &["f32[1] -8"]).unwrap(), &["f32[1] -1"]);
    model.functions[0].node = vec![node("y = mine.Leak x")];
    assert!(import(&model).unwrap_err().to_string().contains("without end"));
}

#[test]
fn every_element_type_survives_a_round_trip() {
    for ty in ElementType::real().take_while(|&ty| ty <= ElementType::F4E2M1Fn) {
        let original = tensor(&format!("{ty}[5] 1 -2 0 3 -1"));
        assert_eq!(decode_tensor(Bytes::new(encode_tensor(&original).unwrap())).unwrap(), original);
    }
    assert_eq!(initializer("", "i4[3] 1 -2 3").raw_data(), [0xE1, 0x03]);
}

#[test]
fn listed_numbers_are_read_like_raw_bytes() {
    let half = proto::Tensor {
        dims: vec![2],
        data_type: 10,
        int32_data: vec![0x3C00, 0xC000],
        ..Default::default()
    };
    assert_eq!(decode_tensor(Bytes::new(half.encode_to_vec())).unwrap(), tensor("f16[2] 1 -2"));
    let short = proto::Tensor { dims: vec![3], ..half };
    assert!(
        decode_tensor(Bytes::new(short.encode_to_vec()))
            .unwrap_err()
            .message
            .contains("takes 6 bytes")
    );
}

#[test]
fn weights_are_not_copied() {
    let bytes = Bytes::new(model("const w f32[100] 1; y = Neg w").encode_to_vec());
    let module = import_bytes(bytes.clone(), &Options::default()).unwrap();
    let OpKind::Constant(weights) = &module.functions[0].body.ops[0].kind else {
        panic!("no weights")
    };
    assert!(bytes.as_ptr_range().contains(&weights.bytes().as_ptr()));
}

#[test]
fn a_damaged_file_is_refused_or_gives_a_valid_function() {
    let bytes = model(
        "input x f32[n,2,4]; const w f32[2,2,3] 1; const s i64[2] 0 -1
         c = Conv x w pads=1,1 strides=2,; p = MaxPool c kernel_shape=2,; r = Reshape p s
         t = Transpose r perm=1,0; m = MatMul r t; y = Softmax m axis=1",
    )
    .encode_to_vec();
    let damage = |position: usize, mask: u8| {
        let mut bytes = bytes.clone();
        bytes[position] ^= mask;
        bytes
    };
    for position in 0..bytes.len() {
        assert!(import_bytes(Bytes::new(bytes[..position].to_vec()), &Options::default()).is_err());
        for mask in [1, 2, 0x40, 0x80] {
            if let Ok(module) =
                import_bytes(Bytes::new(damage(position, mask)), &Options::default())
            {
                eyrie_graph::verify(&module.functions[0]).unwrap();
            }
        }
    }
}

/// Writes a model whose output is two bytes from offset 1 of the file at `location`.
fn write_external(path: &Path, location: &str) {
    let mut model = model("const w ui8[2] 0; output w");
    let weights = &mut model.graph.as_mut().unwrap().initializer[0];
    let entry = |(key, value): (&str, &str)| proto::Entry { key: key.into(), value: value.into() };
    weights.external_data = [("location", location), ("offset", "1")].map(entry).into();
    (weights.raw_data, weights.data_location) = (None, 1);
    fs::write(path, model.encode_to_vec()).unwrap();
}

fn read_external(path: &Path) -> Result<Vec<u8>, String> {
    let module =
        eyrie_onnx::import(path, &Options::default()).map_err(|error| error.to_string())?;
    Ok(interpret::run(&module.functions[0], &[]).unwrap()[0].bytes().to_vec())
}

#[test]
fn external_data_stays_in_the_models_folder() {
    let root = tempfile::tempdir().unwrap();
    let (path, outside) = (root.path().join("model/m.onnx"), root.path().join("outside"));
    fs::create_dir_all(root.path().join("model/data")).unwrap();
    fs::write(root.path().join("model/data/w"), [1, 2, 3]).unwrap();
    fs::write(root.path().join("model/short"), [1, 2]).unwrap();
    fs::write(&outside, [4, 5, 6]).unwrap();
    let read = |location| {
        write_external(&path, location);
        read_external(&path)
    };
    assert_eq!(read("data/w").unwrap(), [2, 3]);
    assert!(external_files(&path).unwrap()[0].ends_with("data/w"));
    assert!(read("short").unwrap_err().contains("has only 2"));
    assert!(read("missing").unwrap_err().contains("cannot read \"missing\""));
    for location in ["../outside", "data/../../outside", outside.to_str().unwrap()] {
        assert!(read(location).unwrap_err().contains("must lie in the model's folder"));
    }
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&outside, root.path().join("model/link")).unwrap();
        assert!(read("link").unwrap_err().contains("must lie in the model's folder"));
    }
}

#[test]
#[cfg(unix)]
fn external_data_is_found_through_the_links_of_a_hugging_face_cache() {
    let root = tempfile::tempdir().unwrap();
    let (blobs, snapshot) = (root.path().join("blobs"), root.path().join("snapshots/main"));
    [&blobs, &snapshot].into_iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
    write_external(&blobs.join("aa"), "model.onnx_data");
    fs::write(blobs.join("bb"), [1, 2, 3]).unwrap();
    std::os::unix::fs::symlink("../../blobs/aa", snapshot.join("model.onnx")).unwrap();
    std::os::unix::fs::symlink("../../blobs/bb", snapshot.join("model.onnx_data")).unwrap();
    assert_eq!(read_external(&snapshot.join("model.onnx")).unwrap(), [2, 3]);
}

#[test]
fn an_initializer_may_name_a_parameter() {
    let mut model = model("input x f32[2]; const w f32[2] 0 0; y = Add x w");
    let w = &mut model.graph.as_mut().unwrap().initializer[0];
    w.data_location = 1;
    w.external_data.push(proto::Entry { key: "parameter".into(), value: "layer.bias".into() });
    let text = import(&model).unwrap().to_string();
    assert!(text.contains("parameter \"layer.bias\""), "{text}");
    model.graph.as_mut().unwrap().initializer[0].dims = vec![1 << 40, 1 << 20];
    assert!(import(&model).unwrap_err().to_string().contains("too large"));
}
