//! Follows a difference from the reference interpreter to its node. `docs/verify.md` is the manual.

pub mod agreement;
pub mod reduced;

use std::collections::BTreeMap;

use eyrie_compiler::Options;
use eyrie_compiler::internal::probe::{Part, Reduced, Trace};
use eyrie_runtime::{Dim, Session, Signature, Value};
use serde_json::json;

use self::agreement::Agreement;
use self::reduced::Folder;
use crate::failure::Result;
use crate::flags::{CompilerFlags, DeviceFlags};
use crate::program::Loaded;
use crate::progress;
use crate::terminal::count;

/// More nodes than this are counted, and not listed.
const MOST_LISTED: usize = 8;

/// Sizes for generated inputs. A size of 1 would leave most loops untried, so a batch has two items,
/// and any other axis is a whole vector and a part of one.
pub fn sizes_to_generate(signature: &Signature) -> BTreeMap<&str, usize> {
    let mut sizes = BTreeMap::new();
    for shape in signature.inputs().iter().map(|spec| spec.shape()) {
        for (axis, dim) in shape.iter().enumerate() {
            if let Dim::Symbol(name) = dim {
                let is_batch = axis == 0 && shape.len() > 1;
                sizes.entry(name.as_str()).or_insert(if is_batch { 2 } else { 19 });
            }
        }
    }
    sizes
}

/// How the model was compiled, run and judged, and so how its parts are.
pub struct Trial<'a> {
    pub compiler: &'a CompilerFlags,
    pub device: &'a DeviceFlags,
    pub tolerance: f64,
}

impl Trial<'_> {
    /// Reduces the model into `folder`, adds what was found to `facts`, and gives that as lines.
    pub fn investigate(
        &self,
        trace: &Trace,
        folder: &Folder,
        facts: &mut serde_json::Value,
    ) -> Result<Vec<String>> {
        let options = self.compiler.options_for(self.device.device)?;
        // A part that cannot be compiled or called says nothing about the difference.
        let mut judge = |part: &Part| {
            self.run(part, &options).ok()?.iter().position(|it| it.difference.is_some())
        };
        let reduced = progress::waiting("for the search for its node", || trace.reduce(&mut judge));
        let Some(Reduced { part, result, node, nodes }) = reduced else {
            return Ok(vec!["no node can be named: no part of the model shows this alone".into()]);
        };
        let mut lines = Vec::new();
        if let Some(node) = &node {
            let how = self.run(&part, &options)?.swap_remove(result).difference;
            let how = how.unwrap_or("differs only at times".into());
            lines.push(format!("the first node that diverges is {node}, which {how}"));
            facts["node"] = json!({ "kind": &*node.kind, "name": &*node.name });
        }
        let listed = Vec::from_iter(nodes.iter().map(ToString::to_string));
        lines.push(match nodes.len() {
            1 => "it does so alone, on the reference interpreter's operands".to_owned(),
            n if n > MOST_LISTED => format!("it does so in a part of {}", count(n, "node")),
            _ => format!("it does so in this part of the model: {}", listed.join(", ")),
        });
        match folder.write(&part, &self.flags()) {
            Ok(words) => {
                let quoted = words.iter().map(|word| shlex::try_quote(word).unwrap_or(word.into()));
                let command = Vec::from_iter(quoted).join(" ");
                lines.push(format!("to see it in the reduced model, run\n  eyrie {command}"));
                let nodes = nodes.iter().map(|it| json!({ "kind": &*it.kind, "name": &*it.name }));
                facts["reduced"] = json!({ "nodes": Vec::from_iter(nodes), "arguments": words });
            }
            Err(failure) => lines.push(format!("there is no reduced model: {failure}")),
        }
        Ok(lines)
    }

    fn run(&self, part: &Part, options: &Options) -> Result<Vec<Agreement>> {
        let module = part.compile(options)?.to_module()?;
        let loaded = Loaded::start(&module, &self.device.without_parameters(), Session::builder())?;
        let inputs = Vec::from_iter(part.inputs.iter().cloned().map(Value::Tensor));
        let results = loaded.callee(None)?.bind(&inputs)()?;
        let expected = part.expected.iter().cloned().map(Value::Tensor);
        let pairs = results.iter().zip(expected);
        Ok(pairs.map(|(a, b)| Agreement::of_values(a, &b, self.tolerance)).collect())
    }

    /// The flags that matter to a part.
    fn flags(&self) -> Vec<String> {
        let Self { compiler, device, tolerance } = self;
        let name = |it| Some(clap::ValueEnum::to_possible_value(&it)?.get_name().to_owned());
        let flags = [
            device.device.and_then(name).map(|it| format!("--device={it}")),
            device.threads.map(|it| format!("--threads={it}")),
            compiler.direct_convolution.then(|| "--direct-convolution".to_owned()),
            compiler.weights.map(|it| format!("--weights={it}")),
            compiler.precision.map(|it| format!("--precision={it}")),
            compiler.transform.as_ref().map(|it| format!("--transform={}", it.display())),
            Some(format!("--tolerance={tolerance}")),
        ];
        let targets = compiler.target.iter().map(|it| format!("--target={it}"));
        targets.chain(flags.into_iter().flatten()).collect()
    }
}
