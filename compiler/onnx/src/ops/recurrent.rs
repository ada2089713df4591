//! Recurrent layers. The input's share of every step is one product, taken before the loop.

use eyrie_graph::build::{Loop, Stride, Trip, accumulator};
use eyrie_graph::{BodyBuilder, Builder, Literal, Result, Scalar, Size, Value, formula};

use super::control::{place_steps, take};
use super::gather::checked_lengths;
use super::microsoft::qlinear::dynamic_matmul;
use super::named::Named;
use super::sequence::stack;
use super::{Operator, multi};
use crate::node::Node;

pub const OPERATORS: &[Operator] = &[
    multi(
        "RNN",
        "activation_alpha activation_beta activations clip direction hidden_size layout",
        |b, n| recur(b, n, &RNN),
    ),
    multi(
        "GRU",
        "activation_alpha activation_beta activations clip direction hidden_size layout linear_before_reset",
        |b, n| recur(b, n, &Kind { gates: 3, activations: &["Sigmoid", "Tanh"], step: gru, ..RNN }),
    ),
    multi("LSTM", LSTM_ATTRIBUTES, |b, n| recur(b, n, &LSTM)),
];

pub const QUANTIZED_LSTM: Operator = multi("DynamicQuantizeLSTM", LSTM_ATTRIBUTES, |b, n| {
    recur(b, n, &Kind { quantized: true, ..LSTM })
});

const LSTM_ATTRIBUTES: &str =
    "activation_alpha activation_beta activations clip direction hidden_size input_forget layout";

const RNN: Kind = Kind { gates: 1, states: 1, activations: &["Tanh"], step: rnn, quantized: false };
const LSTM: Kind =
    Kind { gates: 4, states: 2, activations: &["Sigmoid", "Tanh", "Tanh"], step: lstm, ..RNN };

struct Kind {
    gates: usize,
    states: usize,
    activations: &'static [&'static str],
    step: Step,
    /// Whether the weights are transposed integers, with scales and zero points from input 8 on.
    quantized: bool,
}

#[derive(Clone, Copy)]
struct Weights {
    /// `[inputs, gates · hidden]`
    matrix: Value,
    /// The scale and the zero point, if it is quantised. Then all the gates are taken at once.
    parameters: Option<[Value; 2]>,
}

/// The next states, from the input's share of the gates and the states so far.
type Step = fn(&mut Builder, &Cell, Value, &[Value]) -> Result<Vec<Value>>;

/// One direction of a layer.
struct Cell<'a> {
    n: &'a Node<'a>,
    hidden: Size,
    weights: Weights,
    bias: Value,
    peepholes: Option<Value>,
    activations: &'a [Named],
}

impl Cell<'_> {
    /// `state · weights + bias`, for `count` gates from `first` on.
    fn project(&self, b: &mut Builder, state: Value, first: usize, count: usize) -> Result<Value> {
        let gates = Stride::run(&self.hidden * first, &self.hidden * count);
        let matrix = b.slice_axis(self.weights.matrix, 1, gates.clone())?;
        let bias = b.slice_axis(self.bias, 0, gates)?;
        affine(b, state, Weights { matrix, ..self.weights }, bias)
    }

    /// The element for a state's `index` in one gate's part of `tensor`.
    fn gate(&self, e: &mut BodyBuilder, tensor: Value, index: &[Size], gate: usize) -> Scalar {
        let index = [index[0].clone(), &self.hidden * gate + &index[1]];
        e.load(tensor, &index[2 - e.values()[tensor].shape.len()..])
    }

    /// An activation of the sum of two terms, clipped first if the node says so.
    fn activate(&self, e: &mut BodyBuilder, which: usize, x: Scalar, y: Scalar) -> Scalar {
        let mut sum = e.add(x, y);
        if let Some(limit) = self.n.number("clip") {
            sum = formula!(e, min(max(sum, { -limit }), limit));
        }
        self.activations[which].apply(e, sum)
    }
}

fn affine(b: &mut Builder, x: Value, weights: Weights, bias: Value) -> Result<Value> {
    if let Some([scale, zero]) = weights.parameters {
        return dynamic_matmul(b, [x, weights.matrix, scale], Some(zero), Some(bias));
    }
    let product = b.matmul(x, weights.matrix)?;
    b.elementwise([product, bias], |e, [x, bias]| e.add(x, bias))
}

fn rnn(b: &mut Builder, cell: &Cell, input: Value, states: &[Value]) -> Result<Vec<Value>> {
    let recurrent = cell.project(b, states[0], 0, 1)?;
    Ok(vec![b.elementwise([input, recurrent], |e, [x, h]| cell.activate(e, 0, x, h))?])
}

/// The gates are update, reset and candidate.
fn gru(b: &mut Builder, cell: &Cell, input: Value, states: &[Value]) -> Result<Vec<Value>> {
    let (state, shape) = (states[0], b.shape(states[0]));
    let recurrent = cell.project(b, state, 0, 2)?;
    let gate = |e: &mut BodyBuilder, index: &[Size], gate| {
        let (x, h) = (cell.gate(e, input, index, gate), cell.gate(e, recurrent, index, gate));
        cell.activate(e, 0, x, h)
    };
    let reset = |b: &mut Builder, x: Value| {
        b.map(&shape, |e, index| {
            let (x, reset) = (e.load(x, index), gate(e, index, 1));
            e.mul(x, reset)
        })
    };
    let memory = match cell.n.flag("linear_before_reset", false) {
        true => cell.project(b, state, 2, 1).and_then(|x| reset(b, x))?,
        false => reset(b, state).and_then(|x| cell.project(b, x, 2, 1))?,
    };
    b.structured(&shape, &[], None, |e, index, _| {
        let (x, memory) = (cell.gate(e, input, index, 2), e.load(memory, index));
        let (new, old, update) =
            (cell.activate(e, 1, x, memory), e.load(state, index), gate(e, index, 0));
        vec![formula!(e, add(mul(sub(1.0, update), new), mul(update, old)))]
    })
}

/// The gates are input, output, forget and candidate.
fn lstm(b: &mut Builder, cell: &Cell, input: Value, states: &[Value]) -> Result<Vec<Value>> {
    let recurrent = cell.project(b, states[0], 0, 4)?;
    b.structured(&b.shape(states[0]), &[], None, |e, index, _| {
        let gate = |e: &mut BodyBuilder, gate, memory| {
            let (x, mut h) =
                (cell.gate(e, input, index, gate), cell.gate(e, recurrent, index, gate));
            if let Some(peepholes) = cell.peepholes.filter(|_| gate < 3) {
                let weight = cell.gate(e, peepholes, index, gate);
                h = formula!(e, add(h, mul(weight, memory)));
            }
            cell.activate(e, gate / 3, x, h)
        };
        let old = e.load(states[1], index);
        let (admit, candidate) = (gate(e, 0, old), gate(e, 3, old));
        let retain = if cell.n.flag("input_forget", false) {
            formula!(e, sub(1.0, admit))
        } else {
            gate(e, 2, old)
        };
        let memory = formula!(e, add(mul(retain, old), mul(admit, candidate)));
        let (emit, shown) = (gate(e, 1, memory), cell.activations[2].apply(e, memory));
        vec![e.mul(emit, shown), memory]
    })
}

fn recur(b: &mut Builder, n: &Node, kind: &Kind) -> Result<Vec<Value>> {
    let ([x, _, recurrence], batch_first) = (n.first()?, n.flag("layout", false));
    let directions =
        [("forward", &[false][..]), ("reverse", &[true]), ("bidirectional", &[false, true])];
    let (directions, ty) = (n.choice("direction", &directions)?, b.element(x));
    let activations = Named::all(n, &kind.activations.repeat(directions.len()))?;
    let time_first = if batch_first { [1, 0, 2] } else { [0, 1, 2] };
    let (x, [_, rows, columns]) = (b.transpose(x, &time_first)?, n.shape(b, recurrence)?);
    let hidden = if kind.quantized { rows } else { columns };
    let ([length, batch, features], width) = (n.shape(b, x)?, &hidden * kind.gates);
    let count = Size::from(directions.len());
    let lengths = n.optional(4)?.map(|x| checked_lengths(b, x, &batch, &length)).transpose()?;
    let lengths = lengths.map(|x| b.reshape(x, &[batch.clone(), Size::ONE])).transpose()?;
    let slice = |b: &mut Builder, x, input: usize, direction: usize, shape: &[Size]| {
        let expected = [std::slice::from_ref(&count), shape].concat();
        b.equate_all(&b.shape(x), &expected, &format!("input {input} must fit the layer"))?;
        take(b, x, 0, direction)
    };
    // An input with a slice for each direction, or zeros.
    let operand = |b: &mut Builder, input: usize, direction: usize, shape: &[&Size]| {
        let shape: Vec<_> = shape.iter().copied().cloned().collect();
        let Some(mut x) = n.optional(input)? else {
            return b.splat(&shape, Literal::zero(accumulator(ty)));
        };
        if let 5 | 6 = input {
            x = b.transpose(x, &time_first)?;
        }
        slice(b, x, input, direction, &shape).and_then(|x| b.cast(x, accumulator(ty)))
    };
    let weights = |b: &mut Builder, input: usize, direction: usize, depth: &Size| {
        if !kind.quantized {
            let matrix = operand(b, input, direction, &[&width, depth])?;
            return Ok(Weights { matrix: b.transpose(matrix, &[1, 0])?, parameters: None });
        }
        let matrix = slice(b, n.input(input)?, input, direction, &[depth.clone(), width.clone()])?;
        let [scale, zero] = [6 + 2 * input, 7 + 2 * input].map(|input| {
            let x = n.input(input)?;
            let columns = if b.rank(x) > 1 { std::slice::from_ref(&width) } else { &[] };
            slice(b, x, input, direction, columns)
        });
        Result::Ok(Weights { matrix, parameters: Some([scale?, zero?]) })
    };

    let mut results = vec![Vec::new(); 1 + kind.states];
    for (d, &backward) in directions.iter().enumerate() {
        let biases = operand(b, 3, d, &[&(&width * 2)])?;
        let bias = b.slice_axis(biases, 0, Stride::run(0, &width))?;
        let inputs = weights(b, 1, d, &features).and_then(|weights| affine(b, x, weights, bias))?;
        let cell = Cell {
            n,
            hidden: hidden.clone(),
            weights: weights(b, 2, d, &hidden)?,
            bias: b.slice_axis(biases, 0, Stride::run(&width, &width))?,
            peepholes: n.optional(7)?.map(|_| operand(b, 7, d, &[&(&hidden * 3)])).transpose()?,
            activations: &activations[d * kind.activations.len()..],
        };
        let states = (0..kind.states).map(|k| operand(b, 5 + k, d, &[&batch, &hidden]));
        let initial = states.collect::<Result<Vec<_>>>()?;
        let start = Loop { limit: Some(length.clone()), initial, ..Loop::default() };
        let mut states = b.repeat(&start, |b, trip, states| {
            let step = if backward { &length - 1 - trip } else { trip.clone() };
            // Past its own length, a sequence keeps its state and yields zeros.
            let if_running = |b: &mut Builder, new, old| match lengths {
                Some(lengths) => b.elementwise([lengths, new, old], |e, [length, new, old]| {
                    let step = e.index(&step);
                    formula!(e, select(lt(step, length), new, old))
                }),
                None => Ok(new),
            };
            let input = take(b, inputs, 0, &step)?;
            let next = (kind.step)(b, &cell, input, states)?;
            let zeros = b.splat(&[], Literal::zero(accumulator(ty)))?;
            let stacked = vec![if_running(b, next[0], zeros)?];
            let carried = next.iter().zip(states).map(|(&new, &old)| if_running(b, new, old));
            Ok(Trip { carried: carried.collect::<Result<_>>()?, stacked, condition: None })
        })?;
        let outputs = states.remove(kind.states);
        results[0].push(place_steps(b, outputs, usize::from(batch_first), backward)?);
        results[1..].iter_mut().zip(states).for_each(|(result, state)| result.push(state));
    }
    let join = |(k, parts): (usize, &Vec<Value>)| {
        let joined = stack(b, parts, usize::from(batch_first) + usize::from(k == 0))?;
        b.cast(joined, ty)
    };
    results.iter().enumerate().map(join).collect()
}
