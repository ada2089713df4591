//! What an SSA value stands for while it is lowered.

use eyrie_graph::{Builder, ElementType, Result, Scalar, Size, Value};

/// A tensor, or a scalar as a tensor of rank 0.
///
/// A quantised one is its stored integers; the scales are in the value's declared type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Array {
    Real(Value),
    /// The real parts and the imaginary parts.
    Complex(Value, Value),
}

/// A value outside scalar regions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Item {
    Array(Array),
    /// An `index` that depends on no data. One that does is an `i64` array of rank 0.
    Size(Size),
    Tuple(Vec<Item>),
    Token,
}

/// A value inside a scalar region.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Element {
    Real(Scalar),
    Complex(Scalar, Scalar),
    /// An `index` that follows from positions and sizes. Any other is a real `i64`.
    Index(Size),
}

impl Array {
    /// The tensor, or its real parts: enough to tell its shape and its element type.
    pub fn first(self) -> Value {
        let (Array::Real(first) | Array::Complex(first, _)) = self;
        first
    }

    pub fn parts(self) -> Vec<Value> {
        match self {
            Array::Real(x) => vec![x],
            Array::Complex(re, im) => vec![re, im],
        }
    }

    /// `move_part` of each part: how an operation that only moves elements is written once.
    pub fn try_map(self, mut move_part: impl FnMut(Value) -> Result<Value>) -> Result<Array> {
        Ok(match self {
            Array::Real(x) => Array::Real(move_part(x)?),
            Array::Complex(re, im) => Array::Complex(move_part(re)?, move_part(im)?),
        })
    }

    /// Like [`try_map`](Self::try_map), over the real parts of all `arrays`, then the imaginary.
    pub fn zip(
        b: &mut Builder,
        arrays: &[Array],
        mut move_parts: impl FnMut(&mut Builder, &[Value]) -> Result<Value>,
    ) -> Result<Array> {
        let real: Vec<_> = arrays.iter().map(|array| array.first()).collect();
        let imaginary: Vec<_> = arrays.iter().filter_map(|x| x.parts().get(1).copied()).collect();
        match imaginary.len() {
            0 => Ok(Array::Real(move_parts(b, &real)?)),
            all if all == real.len() => {
                Ok(Array::Complex(move_parts(b, &real)?, move_parts(b, &imaginary)?))
            }
            _ => Err(b.error("the operands must be all real or all complex")),
        }
    }

    /// The parts of all `arrays`, in order.
    pub fn flatten(arrays: &[Array]) -> Vec<Value> {
        arrays.iter().flat_map(|array| array.parts()).collect()
    }

    /// Undoes [`flatten`](Self::flatten): arrays that are real or complex as `like` are.
    pub fn regroup(like: &[Array], values: &[Value]) -> Vec<Array> {
        let mut values = values.iter().copied();
        like.iter().map_while(|array| array.take(&mut values)).collect()
    }

    fn take(self, values: &mut impl Iterator<Item = Value>) -> Option<Array> {
        Some(match self {
            Array::Real(_) => Array::Real(values.next()?),
            Array::Complex(..) => Array::Complex(values.next()?, values.next()?),
        })
    }
}

impl Item {
    /// The tensors in `items`, in order. A size becomes an `i64`, and a token has none.
    pub fn flatten(b: &mut Builder, items: &[Item]) -> Result<Vec<Value>> {
        let mut values = Vec::new();
        for item in items {
            match item {
                Item::Array(array) => values.extend(array.parts()),
                Item::Size(size) => {
                    values.push(b.tensor_of(ElementType::I64, &[], std::slice::from_ref(size))?);
                }
                Item::Tuple(items) => values.extend(Item::flatten(b, items)?),
                Item::Token => {}
            }
        }
        Ok(values)
    }

    /// Undoes [`flatten`](Self::flatten): items built as `like` are, but for sizes.
    pub fn regroup(like: &[Item], values: &[Value]) -> Vec<Item> {
        let mut values = values.iter().copied();
        like.iter().map_while(|item| item.take(&mut values)).collect()
    }

    fn take(&self, values: &mut impl Iterator<Item = Value>) -> Option<Item> {
        Some(match self {
            Item::Array(array) => array.take(values)?.into(),
            Item::Size(_) => values.next()?.into(),
            Item::Tuple(items) => {
                Item::Tuple(items.iter().map(|item| item.take(values)).collect::<Option<_>>()?)
            }
            Item::Token => Item::Token,
        })
    }

    /// Each of `all`, as an item.
    pub fn all(all: impl IntoIterator<Item = impl Into<Item>>) -> Vec<Item> {
        all.into_iter().map(Into::into).collect()
    }
}

impl From<Value> for Array {
    fn from(value: Value) -> Self {
        Array::Real(value)
    }
}

impl From<Value> for Item {
    fn from(value: Value) -> Self {
        Item::Array(value.into())
    }
}

impl From<Array> for Item {
    fn from(array: Array) -> Self {
        Item::Array(array)
    }
}

impl From<Size> for Item {
    fn from(size: Size) -> Self {
        Item::Size(size)
    }
}

impl From<Scalar> for Element {
    fn from(scalar: Scalar) -> Self {
        Element::Real(scalar)
    }
}

impl From<[Scalar; 2]> for Element {
    fn from([re, im]: [Scalar; 2]) -> Self {
        Element::Complex(re, im)
    }
}

impl From<Size> for Element {
    fn from(size: Size) -> Self {
        Element::Index(size)
    }
}
