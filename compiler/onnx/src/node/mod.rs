//! One node as its lowering sees it: inputs, attributes and version.

mod attributes;

use std::cell::{Cell, OnceCell};

pub use attributes::Kind;
use eyrie_graph::limits::{MOST_AXES, check_rank};
use eyrie_graph::{Builder, Error, Result, Size, Source, Value};

use crate::graph::{Scope, fingerprint};
use crate::item::Item;
use crate::proto;

/// A node whose inputs have been lowered.
pub struct Node<'a> {
    pub scope: &'a Scope<'a>,
    pub source: &'a Source,
    /// The version of the node's domain that the model imports.
    pub opset: i64,
    pub inputs: Vec<Option<Item>>,
    pub attributes: Vec<(&'a str, &'a proto::Attribute)>,
    pub outputs: &'a [String],
    /// The counters of the loops around the node.
    pub trips: Vec<Size>,
    pub reading: Reading,
}

/// What a lowering has asked of its node, so that nothing is passed over or misread in silence.
#[derive(Default)]
pub struct Reading {
    /// One past the last input.
    inputs: Cell<usize>,
    /// The first attribute that is not of the kind that was wanted.
    misread: OnceCell<Error>,
}

impl Node<'_> {
    /// The `outcome` of the node's lowering, unless that rests on a misreading of the node.
    pub fn vouch<T>(&self, outcome: Result<T>) -> Result<T> {
        let outputs = self.reading.misread.get().cloned().map_or(outcome, Err)?;
        match (self.reading.inputs.get()..self.inputs.len()).find(|&k| self.inputs[k].is_some()) {
            Some(position) => Err(self.error(format!("input {position} is not supported"))),
            None => Ok(outputs),
        }
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::new(self.source, message)
    }

    /// Fails with `message` unless `holds`.
    pub fn ensure(&self, holds: bool, message: &str) -> Result<()> {
        if holds { Ok(()) } else { Err(self.error(message)) }
    }

    /// A hash that differs from node to node, and for each call of a function that a node is in.
    pub fn fingerprint(&self) -> u64 {
        fingerprint(self.scope.instance, self.outputs)
    }

    /// Whether the model names this output.
    pub fn wants(&self, output: usize) -> bool {
        self.outputs.get(output).is_some_and(|name| !name.is_empty())
    }

    pub fn item(&self, position: usize) -> Result<&Item> {
        self.reading.inputs.update(|read| read.max(position + 1));
        let item = self.inputs.get(position).and_then(Option::as_ref);
        item.ok_or_else(|| self.error(format!("input {position} is missing")))
    }

    pub fn input(&self, position: usize) -> Result<Value> {
        match self.item(position)? {
            Item::Tensor(value) => Ok(*value),
            _ => Err(self.error(format!("input {position} must be a tensor"))),
        }
    }

    pub fn optional(&self, position: usize) -> Result<Option<Value>> {
        self.item(position).ok().map(|_| self.input(position)).transpose()
    }

    /// The first `N` inputs.
    pub fn first<const N: usize>(&self) -> Result<[Value; N]> {
        let inputs = (0..N).map(|position| self.input(position)).collect::<Result<Vec<_>>>()?;
        Ok(std::array::from_fn(|position| inputs[position]))
    }

    /// Every input, of which there is at least one.
    pub fn all(&self) -> Result<Vec<Value>> {
        (0..self.inputs.len().max(1)).map(|position| self.input(position)).collect()
    }

    /// An optional input of one element, as a tensor with no axes.
    pub fn scalar(&self, b: &mut Builder, position: usize) -> Result<Option<Value>> {
        self.optional(position)?.map(|value| b.reshape(value, &[])).transpose()
    }

    /// An optional input of one integer.
    pub fn integer(&self, b: &mut Builder, position: usize) -> Result<Option<Size>> {
        self.scalar(b, position)?.map(|value| Ok(b.integers(value)?.remove(0))).transpose()
    }

    /// Integers that later opsets take as an input, and earlier ones as an attribute: at most one
    /// for each axis.
    pub fn list(&self, b: &mut Builder, position: usize, name: &str) -> Result<Option<Vec<Size>>> {
        self.list_of(MOST_AXES, b, position, name)
    }

    /// A [list](Self::list) of up to `most` integers.
    pub fn list_of(
        &self,
        most: usize,
        b: &mut Builder,
        position: usize,
        name: &str,
    ) -> Result<Option<Vec<Size>>> {
        if let Some(stated) = self.sizes(name) {
            return self.check_length(&stated.len().into(), most).map(|()| Some(stated));
        }
        let Some(value) = self.optional(position)? else { return Ok(None) };
        self.check_length(&b.ty(value).element_count(), most)?;
        b.integers(value).map(Some)
    }

    /// The sizes in `value`, which has at most one for each axis.
    pub fn extents(&self, b: &mut Builder, value: Value) -> Result<Vec<Size>> {
        self.check_length(&b.ty(value).element_count(), MOST_AXES)?;
        b.extents(value)
    }

    /// A list's length is only declared, and the work on its sizes grows faster than that.
    fn check_length(&self, length: &Size, most: usize) -> Result<()> {
        match length.as_usize().filter(|&length| length > most) {
            Some(rank) if most == MOST_AXES => check_rank(rank).map_err(|why| self.error(why)),
            Some(_) => Err(self.error(format!("this list can have {most} integers, not {length}"))),
            None => Ok(()),
        }
    }

    /// The error for an input or attribute that the operator cannot do without.
    pub fn missing(&self, name: &str) -> Error {
        self.error(format!("{name:?} is missing"))
    }

    /// The outputs of one of the node's subgraphs, for these inputs.
    pub fn inline(
        &self,
        b: &mut Builder,
        graph: &proto::Graph,
        inputs: Vec<Item>,
    ) -> Result<Vec<Item>> {
        self.inline_copy(b, graph, 0, inputs)
    }

    /// Like [`inline`](Self::inline), for a subgraph of which several numbered copies run.
    pub fn inline_copy(
        &self,
        b: &mut Builder,
        graph: &proto::Graph,
        copy: usize,
        inputs: Vec<Item>,
    ) -> Result<Vec<Item>> {
        let instance = fingerprint(self.fingerprint(), &[copy.to_string()]);
        let outputs = self.scope.inline(b, graph, instance, inputs, &mut |_, items| Ok(items))?;
        b.set_source(self.source.clone());
        Ok(outputs)
    }

    /// An output of a subgraph, which must be a tensor.
    pub fn as_tensor(&self, item: &Item) -> Result<Value> {
        match item {
            Item::Tensor(value) => Ok(*value),
            _ => Err(self.error("this output of its subgraph must be a tensor")),
        }
    }

    /// The attribute `axis`, as one of `rank` axes.
    pub fn axis(&self, default: i64, rank: usize) -> Result<usize> {
        self.axis_of(self.int("axis").unwrap_or(default), rank)
    }

    /// One of `rank` axes, counted from the end if it is negative.
    pub fn axis_of(&self, axis: i64, rank: usize) -> Result<usize> {
        let position = usize::try_from(if axis < 0 { axis + rank as i64 } else { axis }).ok();
        let position = position.filter(|&position| position < rank);
        position.ok_or_else(|| self.error(format!("there is no axis {axis} among {rank}")))
    }

    /// The shape of `value`, which must have `N` axes.
    pub fn shape<const N: usize>(&self, b: &Builder, value: Value) -> Result<[Size; N]> {
        let wrong = |shape| self.error(format!("expected {N} axes, but the shape is {shape:?}"));
        b.shape(value).try_into().map_err(wrong)
    }

    /// The shape of `value`, which must have at least `rank` axes.
    pub fn shape_from(&self, b: &Builder, value: Value, rank: usize) -> Result<Vec<Size>> {
        match b.shape(value) {
            shape if shape.len() >= rank => Ok(shape),
            shape => Err(self.error(format!("expected {rank} axes or more, not {shape:?}"))),
        }
    }
}
