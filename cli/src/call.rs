//! One call as the flags describe it: its inputs, and what becomes of its results.

use std::collections::BTreeMap;

use eyrie_runtime::{Dim, Signature, TensorSpec, Value};
use eyrie_types::Tensor;

use crate::failure::{Failure, Result, Status};
use crate::flags::CallFlags;
use crate::terminal::{inert, print};
use crate::values::assign::Ports;
use crate::values::compare::value_difference;
use crate::values::describe;
use crate::values::generate::{bound_sizes, generate};
use crate::values::read::{Given, Reader};
use crate::values::text::Printed;
use crate::values::write::{self, Destination, OutputFile};

pub struct Call<'a> {
    signature: &'a Signature,
    inputs: Vec<Option<Value>>,
    destinations: Vec<Destination>,
    files: Vec<OutputFile>,
    expected: Vec<Option<Value>>,
}

impl<'a> Call<'a> {
    /// Reads and checks all that the flags give, before any time is spent on calling.
    pub fn new(signature: &'a Signature, flags: &CallFlags) -> Result<Self> {
        let ports = |flag, noun, specs: &'a [TensorSpec]| Ports {
            flag,
            noun,
            names: specs.iter().map(TensorSpec::name).collect(),
        };
        let mut reader = Reader::default();
        let inputs = ports("input", "input", signature.inputs()).assign_keyed(
            &flags.input,
            |text| reader.read(text),
            Given::key,
        )?;
        let inputs = values("input", signature.inputs(), inputs)?;

        let results = signature.outputs();
        let read = |text: &str| {
            Ok(match text.trim_end() {
                "(ignored)" => vec![None],
                _ => reader.read(text)?.into_iter().map(Some).collect(),
            })
        };
        let expected = ports("expected_output", "result", results).assign_keyed(
            &flags.expected_output,
            read,
            |given| given.as_ref()?.key(),
        )?;
        let expected =
            values("expected_output", results, expected.into_iter().map(Option::flatten))?;

        let destinations = ports("output", "result", results)
            .assign(&flags.output, |text| Ok(vec![Destination::parse(text)?]))?;
        let destinations: Vec<_> =
            destinations.into_iter().map(|to| to.unwrap_or(Destination::Skip)).collect();
        let files = write::plan(&destinations, results)?;
        Ok(Self { signature, inputs, destinations, files, expected })
    }

    /// Holds a module's inputs to `--dim`, as compiling with it would have.
    pub fn check_dims(&self, dims: &BTreeMap<&str, usize>) -> Result<()> {
        let specs = self.signature.inputs();
        let has =
            |name: &str| specs.iter().any(|spec| spec.shape().contains(&Dim::Symbol(name.into())));
        if let Some(name) = dims.keys().find(|name| !has(name)) {
            return Err(Failure::invalid(format!(
                "--dim {name}: no input of {} has a size of that name",
                self.signature
            )));
        }
        for (spec, name, size) in bound_sizes(specs, &self.inputs) {
            if let Some(fixed) = dims.get(name).filter(|&&fixed| fixed != size) {
                return Err(Failure::invalid(format!(
                    "--dim {name}={fixed}: it is {size} in input {:?}",
                    spec.name()
                )));
            }
        }
        Ok(())
    }

    /// The inputs, all of which must have been given.
    pub fn given_inputs(&self) -> Result<Vec<Value>> {
        let absent =
            self.signature.inputs().iter().zip(&self.inputs).filter(|(_, input)| input.is_none());
        let absent: Vec<_> =
            absent.map(|(spec, _)| format!("{:?} ({spec})", spec.name())).collect();
        if !absent.is_empty() {
            return Err(Failure::invalid(format!(
                "an --input is needed for {}",
                absent.join(", ")
            )));
        }
        Ok(self.inputs.iter().flatten().cloned().collect())
    }

    /// The inputs, with those that were not given generated.
    pub fn completed_inputs(&self, dims: &BTreeMap<&str, usize>) -> Result<Vec<Value>> {
        let specs = self.signature.inputs();
        let mut sizes = dims.clone();
        sizes.extend(bound_sizes(specs, &self.inputs).map(|(_, name, size)| (name, size)));
        let inputs = specs.iter().zip(self.inputs.clone());
        inputs
            .map(|(spec, input)| {
                input.map_or_else(|| generate(spec, &sizes).map(Value::Tensor), Ok)
            })
            .collect()
    }

    /// What each result must be, where that was given.
    pub fn expected(&self) -> &[Option<Value>] {
        &self.expected
    }

    /// Whether an `--output` asks for the result at `position` to be printed.
    pub fn prints(&self, position: usize) -> bool {
        matches!(self.destinations[position], Destination::Print)
    }

    pub fn write_files(&self, results: &[Value]) -> Result<()> {
        write::write(&self.files, results)
    }

    /// Writes and prints the results, and then compares them with what was expected.
    pub fn deliver(self, results: &[Value]) -> Result<()> {
        let specs = self.signature.outputs();
        self.write_files(results)?;
        let mut differences = Vec::new();
        for (n, (spec, result)) in specs.iter().zip(results).enumerate() {
            if self.prints(n) {
                print_result(spec, result, |tensor| Printed::whole(tensor))?;
            }
            if let Some(how) =
                self.expected[n].as_ref().and_then(|wanted| value_difference(result, wanted))
            {
                differences.push(format!("result {:?} {how}", spec.name()));
            }
        }
        if differences.is_empty() {
            Ok(())
        } else {
            Err(Failure::new(Status::Differs, differences.join("\n")))
        }
    }
}

fn values(
    flag: &str,
    specs: &[TensorSpec],
    given: impl IntoIterator<Item = Option<Given>>,
) -> Result<Vec<Option<Value>>> {
    let values = specs.iter().zip(given);
    values.map(|(spec, given)| given.map(|given| given.value(flag, spec)).transpose()).collect()
}

pub fn print_result(spec: &TensorSpec, result: &Value, show: fn(&Tensor) -> Printed) -> Result<()> {
    let name = inert(spec.name());
    if let Value::Tensor(tensor) = result {
        return print(format_args!("{name}: {}", show(tensor)));
    }
    print(format_args!("{name}: {}", describe(result)))?;
    let mut tensors = crate::values::tensors(result).iter().enumerate();
    tensors.try_for_each(|(n, tensor)| print(format_args!("{name}[{n}]: {}", show(tensor))))
}
