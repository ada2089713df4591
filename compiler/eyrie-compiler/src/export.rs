//! Turns a model's weights into named parameters, to be kept in a file of their own.

use std::collections::{HashMap, HashSet};

use eyrie_graph::{Initial, Module, OpKind, Parameter, Tensor, Type, Weight};

/// Makes a parameter of the default scope of each constant with more than one element, and returns
/// those. Each is named as the model names it, with a number after that if need be.
pub(crate) fn export_parameters(module: &mut Module) -> Vec<(String, Tensor)> {
    let mut exported = Exported::default();
    let own = eyrie_stream::globals(module);
    let own = own.iter().filter_map(|global| global.parameter()).filter(|(s, _)| s.is_empty());
    exported.taken.extend(own.map(|(_, key)| key.to_owned()));

    for global in &mut module.globals {
        let Initial::Constant(tensor) = &global.initial else { continue };
        if global.is_mutable && tensor.len() > 1 {
            global.initial = Initial::Parameter(exported.add(tensor, &global.name));
        } else {
            // An immutable one has become a constant wherever it is loaded.
            exported.labels.insert(identity(tensor), global.name.clone());
        }
    }
    for function in module.all_functions_mut() {
        function.body.for_each_block(&mut |block| {
            for op in &mut block.ops {
                if let OpKind::Constant(tensor) = &op.kind
                    && tensor.len() > 1
                {
                    let label = op.source.origins().first().map_or("constant", |o| &o.name);
                    op.kind = OpKind::Weight(Weight::Parameter(exported.add(tensor, label)));
                }
            }
        });
    }
    exported.tensors
}

#[derive(Default)]
struct Exported {
    tensors: Vec<(String, Tensor)>,
    /// Positions in `tensors`, which keeps their addresses from being reused.
    positions: HashMap<(usize, Type), usize>,
    labels: HashMap<(usize, Type), String>,
    taken: HashSet<String>,
}

fn identity(tensor: &Tensor) -> (usize, Type) {
    (tensor.bytes().as_ptr().addr(), Type::of(tensor))
}

impl Exported {
    fn add(&mut self, tensor: &Tensor, label: &str) -> Parameter {
        let position = *self.positions.entry(identity(tensor)).or_insert_with_key(|identity| {
            let label = self.labels.get(identity).map_or(label, String::as_str);
            let (mut key, mut number) = (label.to_owned(), 1);
            // The format keeps one name for itself.
            while key == "__metadata__" || !self.taken.insert(key.clone()) {
                number += 1;
                key = format!("{label}.{number}");
            }
            self.tensors.push((key, tensor.clone()));
            self.tensors.len() - 1
        });
        Parameter { scope: String::new(), key: self.tensors[position].0.clone() }
    }
}
