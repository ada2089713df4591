//! What one seed stands for: a graph, the inputs of its calls, and how it is compiled.

use std::fmt;

use eyrie_compiler::internal::OptionsExt;
use eyrie_compiler::{Options, Precision};
use eyrie_graph::{Function, Tensor, Type};
use fastrand::Rng;

use crate::generate::{self, Arithmetic, FAMILIES, Family};
use crate::script;

#[derive(Clone)]
pub struct Program {
    pub function: Function,
    pub calls: Vec<Vec<Tensor>>,
    pub arithmetic: Arithmetic,
    pub script: Option<Script>,
    /// Whether a CPU is taken to have every dot product, or none, whatever it has.
    pub assume_dots: Option<bool>,
    pub precision: Precision,
}

/// A transform script, which forms and tiles dispatches.
#[derive(Clone)]
pub enum Script {
    /// Drawn from this seed, to suit each device.
    Random(u64),
    Given(String),
}

impl Program {
    /// Consecutive seeds go through the families by weight.
    pub fn of(seed: u64) -> Self {
        let family = Self::family_of(seed);
        let random = &mut Rng::with_seed(seed);
        let (mut function, calls) = generate::graph(family, random);
        script::name_nodes(&mut function, random);
        let rounds = family.precision != Precision::F32;
        Self {
            script: (random.u8(..5) == 0).then(|| Script::Random(random.u64(..))),
            assume_dots: if rounds { Some(true) } else { random.bool().then(|| random.bool()) },
            precision: family.precision,
            arithmetic: family.arithmetic,
            ..Self::exact(function, calls)
        }
    }

    /// After so many seeds, each family has had its weight.
    pub fn round() -> u64 {
        FAMILIES.iter().map(|family| family.weight).sum()
    }

    fn family_of(seed: u64) -> &'static Family {
        let mut turns = FAMILIES.iter().flat_map(|it| (0..it.weight).map(move |_| it));
        turns.nth((seed % Self::round()) as usize).expect("a round has so many turns")
    }

    /// A program whose results must equal the interpreter's, and that is compiled with no option.
    pub fn exact(function: Function, calls: Vec<Vec<Tensor>>) -> Self {
        let (arithmetic, precision) = (Arithmetic::Exact, Precision::F32);
        Self { function, calls, arithmetic, script: None, assume_dots: None, precision }
    }

    /// A device's `options` with the program's own, and the text of its script.
    pub(crate) fn options(&self, options: Options) -> Result<(Options, String), String> {
        // Winograd's method is not exact.
        let options = options.direct_convolution(self.arithmetic == Arithmetic::Exact);
        // A script is tried out on the portable target, which knows nothing of a CPU's own dots.
        let dots = self.assume_dots.or(self.script.as_ref().map(|_| false));
        let options = options.assume_dots(dots).precision(self.precision);
        let script = match &self.script {
            None => return Ok((options, String::new())),
            Some(Script::Given(text)) => text.clone(),
            Some(Script::Random(seed)) => {
                script::random(&self.function, &options, &mut Rng::with_seed(*seed))?
            }
        };
        Ok((options.transform("random", &script), script))
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "// dot products: {:?}; precision: {}", self.assume_dots, self.precision)?;
        for inputs in &self.calls {
            let types = Vec::from_iter(inputs.iter().map(|it| Type::of(it).to_string()));
            writeln!(f, "// called with {}", types.join(", "))?;
        }
        write!(f, "{}", self.function)
    }
}
