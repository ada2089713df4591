//! Activations that an attribute names, as recurrent layers and fused operators have them.

use eyrie_graph::build::elementary::sigmoid;
use eyrie_graph::{BodyBuilder, Result, Scalar, formula};

use super::unary::{elu, hard_sigmoid, leaky_relu, softplus, softsign, thresholded_relu, widely};
use crate::node::{Kind, Node};

type Function = fn(&mut BodyBuilder, Scalar, [f64; 2]) -> Scalar;

/// Each with the defaults of the parameters that it takes.
const ACTIVATIONS: &[(&str, &[f64], Function)] = &[
    ("Relu", &[], |e, x, _| formula!(e, max(x, 0.0))),
    ("Tanh", &[], |e, x, _| e.tanh(x)),
    ("Sigmoid", &[], |e, x, _| sigmoid(e, x)),
    ("Softsign", &[], |e, x, _| softsign(e, x)),
    ("Softplus", &[], |e, x, _| softplus(e, x)),
    ("LeakyRelu", &[0.01], |e, x, [alpha, _]| leaky_relu(e, x, alpha)),
    ("ThresholdedRelu", &[1.0], |e, x, [alpha, _]| thresholded_relu(e, x, alpha)),
    ("Elu", &[1.0], |e, x, [alpha, _]| elu(e, x, alpha)),
    ("Affine", &[1.0, 0.0], |e, x, [alpha, beta]| formula!(e, add(mul(x, alpha), beta))),
    ("ScaledTanh", &[1.0, 1.0], |e, x, [alpha, beta]| formula!(e, mul(tanh(mul(x, beta)), alpha))),
    ("HardSigmoid", &[0.2, 0.5], |e, x, [alpha, beta]| hard_sigmoid(e, x, alpha, beta)),
    ("Clip", &[f64::NEG_INFINITY, f64::INFINITY], |e, x, [low, high]| {
        formula!(e, min(max(x, low), high))
    }),
];

/// An activation with its parameters.
pub struct Named {
    function: Function,
    parameters: [f64; 2],
}

impl Named {
    /// `parameter(k)` supplies the first or second parameter, and is asked only for those needed.
    pub fn new(
        n: &Node,
        name: &[u8],
        mut parameter: impl FnMut(usize) -> Option<f64>,
    ) -> Result<Self> {
        let known = ACTIVATIONS.iter().find(|(own, ..)| own.as_bytes().eq_ignore_ascii_case(name));
        let unknown = || {
            n.error(format!("the activation {:?} is not supported", String::from_utf8_lossy(name)))
        };
        let &(_, defaults, function) = known.ok_or_else(unknown)?;
        let value =
            |k: usize| defaults.get(k).map_or(0.0, |&default| parameter(k).unwrap_or(default));
        Ok(Self { function, parameters: [0, 1].map(value) })
    }

    /// The `activations` of a recurrent layer, which take their parameters in turn.
    pub fn all(n: &Node, defaults: &[&str]) -> Result<Vec<Self>> {
        let names: Vec<&[u8]> = match n.attribute("activations", Kind::Texts) {
            Some(names) => names.strings.iter().map(|name| &name[..]).collect(),
            None => defaults.iter().map(|name| name.as_bytes()).collect(),
        };
        n.ensure(names.len() >= defaults.len(), "there are too few activations")?;
        let mut parameters = ["activation_alpha", "activation_beta"]
            .map(|name| n.floats(name).unwrap_or_default().iter().map(|&x| f64::from(x)));
        names.into_iter().map(|name| Self::new(n, name, |k| parameters[k].next())).collect()
    }

    pub fn apply(&self, e: &mut BodyBuilder, x: Scalar) -> Scalar {
        widely(e, x, |e, x| (self.function)(e, x, self.parameters))
    }
}
