//! A model that is optimised once and then compiled with one script after another, for `eyrie tune`.

use std::collections::HashMap;

use eyrie_codegen::{Choices, Executable};
pub use eyrie_graph::Configuration;
use eyrie_graph::{Atom, Function, Module, OpKind, Size, Value};
use eyrie_runtime::Signature;
use eyrie_transform::{Outline, Setting};

use crate::backend::Backend;
use crate::error::contain;
use crate::internal::OptionsExt;
use crate::pipeline::{self, Product};
use crate::script::Script;
use crate::{Compiled, Error, Model, Options, Result};

pub struct Tunable {
    optimised: Module,
    /// The same, in the built-in policy's dispatches.
    formed: Module,
    outline: Outline,
    backend: Backend,
}

/// The dispatches of a function that are one kernel on equal sizes, and so are tuned together.
#[derive(Clone, Debug, Default)]
pub struct Family {
    /// As a profile's notes number them.
    pub sites: Vec<i64>,
    /// What the cost model picks.
    pub chosen: Configuration,
    /// How many rows there are to divide.
    pub rows: usize,
    /// How many columns, if they can be divided.
    pub columns: Option<usize>,
    /// With the chosen register tile, a tile's rows and columns are multiples of these.
    pub steps: [usize; 2],
}

impl Tunable {
    pub fn new(model: &Model, options: &Options) -> Result<Self> {
        let [target] = Vec::from_iter(options.usable_targets())[..] else {
            return Err(Error::invalid("a script is tuned for one target, and there are several"));
        };
        let (mut optimised, backend) = (model.import(options)?, Backend::new(target, options));
        pipeline::optimize(&mut optimised, options, &backend)?;
        contain(|| {
            let mut formed = optimised.clone();
            formed.functions.iter_mut().for_each(eyrie_flow::form_dispatches);
            Ok(Self { optimised, formed, outline: model.outline()?, backend })
        })
    }

    /// Compiles with a script that places no node, or with none.
    pub fn compile(&self, script: Option<&str>) -> Result<Compiled> {
        contain(|| {
            let script = script.map(|text| Script::run("the tuner's script", text, &self.outline));
            let (module, image) = (self.optimised.clone(), Default::default());
            match pipeline::lower(module, &self.backend, script.transpose()?, None, image)? {
                Product::Image(image) => Ok(Compiled { image, parameters: Vec::new() }),
                _ => Err(Error::bug("the pipeline stopped unasked")),
            }
        })
    }

    /// The families of a function, with their sizes for inputs of these `shapes`.
    pub fn families(&self, signature: &Signature, shapes: &[&[usize]]) -> Vec<Family> {
        let function = self.function(signature);
        let declared = function.body.parameters.iter().map(|&input| &function.values[input].shape);
        let axes = declared.zip(shapes).flat_map(|(declared, &given)| declared.iter().zip(given));
        let known: HashMap<_, _> =
            axes.filter_map(|(size, &n)| Some((size.as_symbol()?, n))).collect();
        let count = |size: &Size| {
            let given = |atom: &Atom| match atom {
                Atom::Symbol(symbol) => known.get(symbol).map(|&n| n.into()),
                _ => None,
            };
            size.substitute(&given).estimate().max(1) as usize
        };

        let mut choices = HashMap::new();
        function.body.walk(&mut |op| {
            let found = Choices::of(op, &function.values, &self.backend.shape);
            choices.extend(op.results.first().copied().zip(found));
        });
        let mut launched = function.clone();
        Executable::default().add(&mut launched, &self.backend.shape);
        let (mut families, mut numbers) = (Vec::new(), HashMap::new());
        launched.body.walk(&mut |op| {
            let (OpKind::Launch(launch), Some(site)) = (&op.kind, op.results.first()) else {
                return;
            };
            let Some(it @ Choices { chosen, rows, columns, steps, .. }) = choices.get(site) else {
                return;
            };
            let number =
                *numbers.entry((launch.entry, &launch.constants, it)).or_insert_with(|| {
                    let (rows, columns) = (count(rows), columns.as_ref().map(count));
                    families.push(Family {
                        sites: Vec::new(),
                        chosen: *chosen,
                        rows,
                        columns,
                        steps: *steps,
                    });
                    families.len() - 1
                });
            families[number].sites.push(site.as_u32().into());
        });
        families
    }

    /// The script that gives each of some families a configuration, after a line of comment.
    pub fn script(
        &self,
        signature: &Signature,
        choices: &[(&Family, Configuration, String)],
    ) -> String {
        let settings = choices.iter().flat_map(|(family, configuration, comment)| {
            family.sites.iter().enumerate().map(|(n, &site)| Setting {
                site: Value::from_u32(site as u32),
                configuration: *configuration,
                comment: (n == 0).then(|| comment.clone()),
            })
        });
        eyrie_transform::write(&self.outline, self.function(signature), &Vec::from_iter(settings))
    }

    fn function(&self, signature: &Signature) -> &Function {
        let function =
            self.formed.functions.iter().find(|function| function.name == signature.name());
        function.expect("the signature is of this model")
    }
}
