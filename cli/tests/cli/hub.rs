//! Models by their names on the Hugging Face Hub, from a server of the test's own.

use std::process::Stdio;

use assert_cmd::prelude::OutputAssertExt;
use predicates::str::contains;

use crate::mock_hub::{MockHub, sha256};
use crate::onnx;
use crate::sandbox::Sandbox;

const MODEL: &str = "hf:org/net/onnx/m.onnx";
const REPOSITORY: &str = "hf/hub/models--org--net";

fn connected() -> (MockHub, Sandbox) {
    let (hub, mut sandbox) = (MockHub::start(), Sandbox::new());
    sandbox.set("HF_ENDPOINT", hub.endpoint() + "/");
    sandbox.set("HF_HOME", "hf");
    (hub, sandbox)
}

/// Publishes a model that multiplies by `scale`, which is in its external data.
fn publish(hub: &MockHub, revision: &str, scale: f32) -> String {
    let (model, weights) = (onnx::scaled_by_external_weight(), scale.to_le_bytes());
    hub.push(revision, &[("onnx/m.onnx", &model), ("onnx/weights.bin", &weights)])
}

fn run(model: &str) -> String {
    format!("run {model} --input=1xf32=1 --device=reference")
}

#[test]
fn a_model_and_its_data_arrive_once_in_the_hubs_layout() {
    let (hub, sandbox) = connected();
    let commit = publish(&hub, "main", 2.0);
    assert_eq!(sandbox.stdout(&format!("run {MODEL} --input=1xf32=3")), "y: 1xf32=6.0\n");
    assert_eq!(hub.requests(&["GET /cdn"]).len(), 2);
    assert_eq!(sandbox.read(&format!("{REPOSITORY}/refs/main")), commit.as_bytes());
    let link = sandbox.path(&format!("{REPOSITORY}/snapshots/{commit}/onnx/weights.bin"));
    let blob = format!("../../../blobs/{}", sha256(&2.0_f32.to_le_bytes()));
    assert_eq!(link.read_link().unwrap().to_str().unwrap(), blob);

    for command in ["inspect", "compile -o m.eyr", "bench --seconds=0"] {
        sandbox.stdout(&format!("{command} {MODEL}"));
        assert_eq!(hub.requests(&[]).len(), 1);
    }
}

#[test]
fn a_branch_is_followed_and_a_commit_needs_no_server() {
    let (hub, sandbox) = connected();
    let first = publish(&hub, "main", 2.0);
    assert_eq!(sandbox.stdout(&run(MODEL)), "y: 1xf32=2.0\n");
    publish(&hub, "main", 3.0);
    publish(&hub, "refs%2Fpr%2F1", 4.0);
    assert_eq!(sandbox.stdout(&run(MODEL)), "y: 1xf32=3.0\n");
    assert_eq!(sandbox.stdout(&run("hf:org/net@refs/pr/1/onnx/m.onnx")), "y: 1xf32=4.0\n");
    // The model's own file is the same in all three.
    assert_eq!(hub.requests(&["GET /cdn"]).len(), 4);
    assert_eq!(sandbox.stdout(&run(&format!("hf:org/net@{first}/onnx/m.onnx"))), "y: 1xf32=2.0\n");
    assert!(hub.requests(&[]).is_empty());
    assert_eq!(sandbox.stdout(&run("hf:old/name/onnx/m.onnx")), "y: 1xf32=3.0\n");
}

#[test]
fn without_the_server_the_last_whole_snapshot_serves() {
    let (hub, mut sandbox) = connected();
    publish(&hub, "main", 2.0);
    sandbox.stdout(&run(MODEL));
    hub.push("main", &[("onnx/m.onnx", &onnx::scaled_by_external_weight())]);
    sandbox.fails(&run(MODEL), 2, &["external data", "onnx/weights.bin", "no such file"]);

    hub.state().is_down = true;
    let done = sandbox.command(&run(MODEL)).assert().success().stdout("y: 1xf32=2.0\n");
    done.stderr(contains("warning: using the cached copy"));
    sandbox.fails(&run("hf:org/net/other.onnx"), 2, &["cannot reach", &hub.endpoint()]);

    hub.requests(&[]);
    sandbox.set("HF_HUB_OFFLINE", "True");
    assert_eq!(sandbox.stdout(&run(MODEL)), "y: 1xf32=2.0\n");
    sandbox.set("HF_HUB_CACHE", "elsewhere");
    sandbox.fails(&run(MODEL), 2, &["HF_HUB_OFFLINE", "elsewhere"]);
    assert!(hub.requests(&[]).is_empty());
}

#[test]
#[cfg(target_os = "linux")]
fn the_token_goes_to_the_hub_and_not_to_where_that_redirects() {
    let (hub, mut sandbox) = connected();
    publish(&hub, "main", 2.0);
    hub.state().needs_token = Some("right");
    sandbox.fails(&run(MODEL), 2, &["401", "HF_TOKEN"]);
    std::fs::create_dir(sandbox.path("hf")).unwrap();
    sandbox.write("hf/token", "right\r\n");
    sandbox.set("HF_TOKEN", "wrong");
    sandbox.fails(&run(MODEL), 2, &["401"]);
    sandbox.set("HF_TOKEN", "");
    sandbox.stdout(&run(MODEL));
    assert_eq!(hub.requests(&["GET /cdn", "token=None"]).len(), 2);
}

#[test]
fn a_broken_download_is_resumed_and_a_damaged_one_is_not_kept() {
    let (hub, sandbox) = connected();
    publish(&hub, "main", 2.0);
    hub.state().corrupts = true;
    sandbox.fails(&run(MODEL), 2, &["damaged"]);
    assert!(sandbox.list(&format!("{REPOSITORY}/blobs")).is_empty());

    hub.state().corrupts = false;
    hub.state().breaks_at = Some(30);
    sandbox.fails(&run(MODEL), 2, &["cannot fetch", MODEL]);
    hub.requests(&[]);
    hub.state().breaks_at = None;
    hub.state().breaks_after = Some(10);
    assert_eq!(sandbox.stdout(&run(MODEL)), "y: 1xf32=2.0\n");
    let downloads = hub.requests(&["GET /cdn"]);
    assert!(downloads[0].contains("\"30-\"") && downloads[1].contains("\"40-\""), "{downloads:?}");
}

#[test]
fn processes_share_one_download() {
    let (hub, sandbox) = connected();
    publish(&hub, "main", 2.0);
    let start = |_| sandbox.command(&run(MODEL)).stdout(Stdio::piped()).spawn().unwrap();
    for child in Vec::from_iter((0..4).map(start)) {
        child.wait_with_output().unwrap().assert().success().stdout("y: 1xf32=2.0\n");
    }
    assert_eq!(hub.requests(&["GET /cdn"]).len(), 2);
}

#[test]
fn a_proxy_is_used() {
    let (hub, mut sandbox) = connected();
    publish(&hub, "main", 2.0);
    sandbox.set("HTTP_PROXY", hub.endpoint());
    sandbox.stdout(&run(MODEL));
    assert!(!hub.requests(&["CONNECT"]).is_empty());
}

#[test]
fn a_wrong_name_is_explained() {
    let (hub, sandbox) = connected();
    publish(&hub, "main", 2.0);
    let address = hub.endpoint() + "/org/net/blob/main/onnx/m.onnx";
    for (name, words) in [
        ("hf:org/net", "hf:OWNER/REPO/PATH"),
        (&address, "hf:OWNER/REPO/PATH"),
        ("hf:org/net/m.onnx", "no such file"),
        ("hf:org/net@v9/onnx/m.onnx", "no such revision"),
        ("hf:org/other/m.onnx", "does not exist"),
    ] {
        sandbox.fails(&run(name), 2, &[name, words]);
    }
}

#[test]
fn a_module_and_its_parameters_may_come_from_the_hub_too() {
    let (hub, sandbox) = connected();
    sandbox.stdout("compile digits.onnx -o m.eyr --export-parameters=w.safetensors");
    let (module, weights) = (sandbox.read("m.eyr"), sandbox.read("w.safetensors"));
    hub.push("main", &[("m.eyr", &module), ("w.safetensors", &weights)]);
    let line = "run hf:org/net/m.eyr --parameters=hf:org/net/w.safetensors --input=@seven.npy";
    assert!(sandbox.stdout(line).starts_with("digit: 1xi64=7"));
}
