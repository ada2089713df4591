//! One random graph as it is built, with the sizes and data that it will be called with.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use eyrie_graph::ElementType::{self, *};
use eyrie_graph::size::linearize;
use eyrie_graph::{
    Atom, Builder, ElementTypeExt, Function, Result, Size, Symbol, Tensor, Type, Value,
};
use fastrand::Rng;

use super::data::Data;

/// The message of every failure that a graph is built to have.
pub const ON_PURPOSE: &str = "this call fails on purpose";
/// No loop makes more trips.
pub const MOST_TRIPS: i64 = 4;

/// How many sets of sizes one build is called with.
pub const CALLS: usize = 3;

/// Primes, and the neighbours of every tile's rows and columns.
const AWKWARD: &[usize] = &[
    1, 1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 12, 13, 15, 16, 17, 23, 24, 25, 31, 32, 33, 47, 48, 49, 63,
    64, 65, 96, 97, 127, 128, 129, 193, 255, 257, 384, 509, 513, 769, 1025, 2053, 4099,
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arithmetic {
    /// Only operations with one right answer, so any element type will do and results are equal.
    /// Floats that are summed in no fixed order are first made small whole numbers.
    Exact,
    /// Smooth functions of floats near 1, whose results agree to within rounding.
    Close,
}

pub struct Case {
    pub builder: Builder,
    pub random: Rng,
    pub arithmetic: Arithmetic,
    /// How many points of iteration space one call may have.
    pub budget: i64,
    /// Whether weights are stored as narrow integers.
    pub quantised: bool,
    /// Values that a later step may use again.
    pub earlier: Vec<Value>,
    /// Values that hold [`Data::Small`].
    small: HashSet<Value>,
    symbolic: bool,
    /// Each symbol, with its value in each call.
    symbols: Vec<(Symbol, [usize; CALLS])>,
    /// About how large each symbol gets that has its value from data, a branch or a loop.
    estimates: HashMap<Arc<str>, i64>,
    depth: usize,
    inputs: Vec<(Type, Data)>,
    outputs: usize,
}

impl Case {
    pub fn new(mut random: Rng, arithmetic: Arithmetic) -> Self {
        Self {
            builder: Builder::new("main"),
            symbolic: random.bool(),
            random,
            arithmetic,
            budget: 300_000,
            quantised: false,
            earlier: Vec::new(),
            small: HashSet::new(),
            symbols: Vec::new(),
            estimates: HashMap::new(),
            depth: 0,
            inputs: Vec::new(),
            outputs: 0,
        }
    }

    pub fn one_in(&mut self, odds: usize) -> bool {
        self.random.usize(..odds) == 0
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    pub fn awkward(&mut self, range: RangeInclusive<usize>) -> usize {
        let choices: Vec<_> = AWKWARD.iter().copied().filter(|n| range.contains(n)).collect();
        if choices.is_empty() || self.one_in(30) { *range.start() } else { self.pick(&choices) }
    }

    /// An awkward size in `range`, which may differ from call to call.
    pub fn size(&mut self, range: RangeInclusive<usize>) -> Size {
        let values = [(); CALLS].map(|()| self.awkward(range.clone()));
        self.varying(*range.start(), values)
    }

    /// A symbol with these values, none below `least`, or just the first of them.
    pub fn varying(&mut self, least: usize, values: [usize; CALLS]) -> Size {
        if !self.symbolic || self.one_in(3) {
            return values[0].into();
        }
        let name = format!("n{}", self.symbols.len());
        let symbol = Symbol { min: least as i64, ..Symbol::size(&name) };
        self.symbols.push((symbol.clone(), values));
        symbol.into()
    }

    /// A shape of up to `rank` axes and `elements` elements.
    pub fn shape(&mut self, rank: usize, mut elements: usize) -> Vec<Size> {
        let rank = if self.one_in(30) { 0 } else { self.random.usize(1..=rank) };
        let mut shape = Vec::new();
        for remaining in (0..rank).rev() {
            let size = self.size(0..=(elements >> (2 * remaining)).max(1));
            elements /= self.largest(&size).max(1) as usize;
            shape.push(size);
        }
        self.random.shuffle(&mut shape);
        shape
    }

    /// The value of `size` in one call, or an estimate if it [is not given](Self::is_given).
    pub fn value(&self, size: &Size, call: usize) -> i64 {
        size.evaluate(&|atom| {
            let Atom::Symbol(symbol) = atom else { unreachable!("a shape has only symbols") };
            let estimate = self.estimates.get(&symbol.name).copied().unwrap_or(MOST_TRIPS);
            self.values_of(symbol).map_or(estimate, |values| values[call] as i64)
        })
    }

    /// Whether `size` follows from the sizes of the inputs.
    pub fn is_given(&self, size: &Size) -> bool {
        !size.any(&|atom| matches!(atom, Atom::Symbol(it) if self.values_of(it).is_none()))
    }

    fn values_of(&self, symbol: &Symbol) -> Option<&[usize; CALLS]> {
        self.symbols.iter().find(|(own, _)| own.name == symbol.name).map(|(_, values)| values)
    }

    /// Notes how large `size` may get, if it is a symbol that is not given.
    pub fn estimate(&mut self, size: &Size, most: i64) {
        self.estimates.extend(size.as_symbol().map(|symbol| (symbol.name.clone(), most)));
    }

    /// How many blocks are open. Only a value outside them all can be an output.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// Runs `build` on `builder`, which is in a block. The block's values end with it.
    pub fn inside<T>(&mut self, builder: &mut Builder, build: impl FnOnce(&mut Self) -> T) -> T {
        let in_sight = self.earlier.len();
        std::mem::swap(&mut self.builder, builder);
        self.depth += 1;
        let built = build(self);
        self.depth -= 1;
        std::mem::swap(&mut self.builder, builder);
        self.earlier.truncate(in_sight);
        built
    }

    /// Lends the builder to `build`, which is to open blocks and go [inside](Self::inside) them.
    pub fn around<T>(&mut self, build: impl FnOnce(&mut Builder, &mut Self) -> T) -> T {
        let mut builder = std::mem::take(&mut self.builder);
        let built = build(&mut builder, self);
        self.builder = builder;
        built
    }

    pub fn largest(&self, size: &Size) -> i64 {
        (0..CALLS).map(|call| self.value(size, call)).fold(0, i64::max)
    }

    pub fn any_type(&mut self) -> ElementType {
        let types: &[_] = match (self.arithmetic, self.random.u8(..16)) {
            (_, 0..8) | (Arithmetic::Close, 8..14) => &[F32],
            (Arithmetic::Close, _) => &[F64],
            (_, 8..10) => &Vec::from_iter(ElementType::real()),
            _ => &[F16, Bf16, F64, Bool, I8, U8, I16, U16, I32, I32, U32, I64, I64, U64],
        };
        self.pick(types)
    }

    pub fn any_data(&mut self) -> Data {
        match self.arithmetic {
            Arithmetic::Close => Data::Uniform(1.0),
            Arithmetic::Exact => self.pick(&[Data::Small, Data::Wild]),
        }
    }

    pub fn any_input(&mut self) -> Value {
        let elements = self.pick(&[200, 5000, 5000, 50_000]);
        let (ty, shape, data) = (self.any_type(), self.shape(4, elements), self.any_data());
        self.input(ty, &shape, data)
    }

    /// An input; or where no input can have this shape, elements from a short one.
    pub fn input(&mut self, element: ElementType, shape: &[Size], data: Data) -> Value {
        const TABLE: usize = 61;
        let value = if shape.iter().all(|size| self.is_given(size)) {
            let (name, ty) = (format!("x{}", self.inputs.len()), Type::new(element, shape));
            self.inputs.push((ty.clone(), data));
            self.builder.input(&name, ty)
        } else {
            let table = self.input(element, &[TABLE.into()], data);
            let place = |index: &[Size]| vec![linearize(index, shape).modulo(TABLE)];
            self.builder.rearrange(table, shape, place).expect("any shape can be filled")
        };
        self.small.extend((data == Data::Small).then_some(value));
        value
    }

    /// A constant, more often than not if the shape allows, or else an input.
    pub fn operand(&mut self, element: ElementType, shape: &[Size], data: Data) -> Value {
        let ty = Type::new(element, shape);
        let fits = self.largest(&ty.element_count()) <= self.budget;
        let Some(shape) = ty.static_shape().filter(|_| fits && !self.one_in(4)) else {
            return self.input(element, shape, data);
        };
        let value = self.builder.constant(data.tensor(&mut self.random, element, &shape));
        self.small.extend((data == Data::Small).then_some(value));
        value
    }

    /// Makes `value` an output, unless it is in a block.
    pub fn output(&mut self, value: Value) {
        if self.depth == 0 {
            self.builder.output(&format!("y{}", self.outputs), value);
            self.outputs += 1;
        }
    }

    /// Notes that `new` holds nothing but elements of `old`, and zeros.
    pub fn moved(&mut self, old: Value, new: Value) -> Result<Value> {
        if self.small.contains(&old) {
            self.small.insert(new);
        }
        Ok(new)
    }

    /// `x`, or something computed from it, whose sums come out the same in any order.
    pub fn summable(&mut self, x: Value) -> Result<Value> {
        let ty = self.builder.element(x);
        if ty == Bool {
            return self.builder.cast(x, I32);
        } else if self.arithmetic == Arithmetic::Close || !ty.is_float() || self.small.contains(&x)
        {
            return Ok(x);
        }
        self.builder.elementwise([x], |e, [x]| {
            let (three, whole) = (e.number(x, 3.0), e.round_even(x));
            let small = e.rem(whole, three);
            let is_number = e.eq(small, small);
            e.select(is_number, small, three)
        })
    }

    /// The function, once every symbol is the size of some input's axis.
    pub fn finish(&mut self) -> Function {
        for (symbol, _) in self.symbols.clone() {
            let size = Size::from(symbol);
            if !self.inputs.iter().any(|(ty, _)| ty.shape.contains(&size)) {
                self.input(Bool, &[size], Data::Small);
            }
        }
        std::mem::take(&mut self.builder).finish()
    }

    /// Whether every input has a shape in every call, even in one that a check is to fail.
    pub fn is_callable(&self) -> bool {
        let mut sizes = self.inputs.iter().flat_map(|(ty, _)| &ty.shape);
        sizes.all(|size| (0..CALLS).all(|call| self.value(size, call) >= 0))
    }

    /// The inputs of each call.
    pub fn calls(&self) -> Vec<Vec<Tensor>> {
        let mut random = self.random.clone();
        let mut inputs = |call| {
            let tensor = |(ty, data): &(Type, Data)| {
                let shape: Vec<_> = ty.shape.iter().map(|n| self.value(n, call) as usize).collect();
                data.tensor(&mut random, ty.element, &shape)
            };
            self.inputs.iter().map(tensor).collect()
        };
        (0..if self.symbols.is_empty() { 1 } else { CALLS }).map(&mut inputs).collect()
    }
}
