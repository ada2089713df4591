//! The names of values, and where each is in sight.

use std::collections::HashMap;

use super::Parser;
use crate::{Error, Location, Operation, Result, Type, ValueId};

/// A name without its `#n`, and that `n`.
type Key<'a> = (&'a str, usize);

pub(super) struct Names<'a> {
    /// One for each open region, the outermost first.
    pub scopes: Vec<HashMap<Key<'a>, ValueId>>,
    /// How many open regions are past their first block. Only there can a use precede its value.
    pub later_blocks: usize,
    /// The values that are used and not yet defined, with the offset of the first use.
    awaited: HashMap<Key<'a>, (ValueId, usize)>,
}

/// A block's argument that is written before its region.
#[derive(Clone)]
pub struct Argument<'a> {
    name: &'a str,
    at: usize,
    pub ty: Type,
    pub(super) location: Location,
}

impl Names<'_> {
    pub fn new() -> Self {
        Self { scopes: vec![HashMap::new()], later_blocks: 0, awaited: HashMap::new() }
    }
}

impl<'a> Parser<'a> {
    /// A value with no name, for a region that a pretty form only implies.
    pub fn new_value(&mut self, ty: Type) -> ValueId {
        self.document.types.push(ty);
        ValueId(self.document.types.len() - 1)
    }

    /// The type that `value` was defined with.
    pub fn type_of(&self, value: ValueId) -> Type {
        self.document.type_of(value).clone()
    }

    /// `%name` or `%name#1`.
    pub fn operand(&mut self) -> Result<ValueId> {
        let (at, name) = (self.at, self.value_name()?);
        let is_numbered = self.look(|p| p.eat("#") && p.peek_number());
        let key = (name, if is_numbered && self.eat("#") { self.integer()? } else { 0 });
        let defined = self.names.scopes.iter().rev().find_map(|scope| scope.get(&key));
        if let Some(&value) = defined.or(self.names.awaited.get(&key).map(|(value, _)| value)) {
            return Ok(value);
        } else if self.names.later_blocks == 0 {
            return Err(undefined(key, at));
        }
        let value = self.new_value(unknown());
        self.names.awaited.insert(key, (value, at));
        Ok(value)
    }

    /// Any number of operands, with commas between. A comma before anything else is left.
    pub fn operands(&mut self) -> Result<Vec<ValueId>> {
        let mut operands = Vec::new();
        while self.peek("%") {
            operands.push(self.operand()?);
            if !(self.look(|p| p.eat(",") && p.peek("%")) && self.eat(",")) {
                break;
            }
        }
        Ok(operands)
    }

    /// `%a, %b : A, B`, or nothing.
    pub fn typed_operands(&mut self) -> Result<Vec<ValueId>> {
        let operands = self.operands()?;
        if !operands.is_empty() {
            self.expect(":")?;
            let (at, types) = (self.at, self.types()?);
            self.check_types(&operands, &types, at)?;
        }
        Ok(operands)
    }

    /// Makes sure that `operands` have the `types` that are written `at`.
    pub fn check_types(&self, operands: &[ValueId], types: &[Type], at: usize) -> Result<()> {
        if operands.len() != types.len() {
            let (operands, types) = (operands.len(), types.len());
            return Err(Error::new(at, format!("there are {types} types for {operands} operands")));
        }
        for (n, (&operand, written)) in operands.iter().zip(types).enumerate() {
            let ty = self.document.type_of(operand);
            if ty != written && *ty != unknown() {
                return Err(Error::new(at, format!("operand {n} is {ty}, not {written}")));
            }
        }
        Ok(())
    }

    /// `%name`, as an argument of type `ty`, which may be changed until its region is parsed.
    pub fn argument(&mut self, ty: Type) -> Result<Argument<'a>> {
        Ok(Argument { at: self.at, name: self.value_name()?, ty, location: Location::default() })
    }

    /// `%name: type`, and its location if one follows.
    pub fn typed_argument(&mut self) -> Result<Argument<'a>> {
        let argument = self.argument(unknown())?;
        self.expect(":")?;
        Ok(Argument { ty: self.ty()?, location: self.location()?, ..argument })
    }

    /// `(%a = %x, %b = %y)`. The right sides become operands of `op`, and give the arguments' types.
    pub fn assignments(&mut self, op: &mut Operation) -> Result<Vec<Argument<'a>>> {
        self.list("(", ")", |p| {
            let argument = p.argument(unknown())?;
            p.expect("=")?;
            let value = p.operand()?;
            op.operands.push(value);
            Ok(Argument { ty: p.type_of(value), ..argument })
        })
    }

    pub(super) fn value_name(&mut self) -> Result<&'a str> {
        if self.peek("%") { self.sigil_name() } else { Err(self.expected("a value, such as %0")) }
    }

    pub(super) fn define_argument(&mut self, argument: Argument<'a>) -> Result<ValueId> {
        let value = self.define((argument.name, 0), argument.ty, argument.at)?;
        self.document.argument_locations.insert(value, argument.location);
        Ok(value)
    }

    pub(super) fn define(&mut self, key: Key<'a>, ty: Type, at: usize) -> Result<ValueId> {
        let awaited = self.names.awaited.remove(&key);
        let value = awaited.map_or_else(|| self.new_value(unknown()), |(value, _)| value);
        self.document.types[value.0] = ty;
        match self.names.scopes.last_mut().and_then(|scope| scope.insert(key, value)) {
            Some(_) => Err(Error::new(at, format!("{} is defined twice", key.0))),
            None => Ok(value),
        }
    }

    pub(super) fn check_defined(&self) -> Result<()> {
        let first = self.names.awaited.iter().min_by_key(|(_, (_, at))| at);
        first.map_or(Ok(()), |(&key, &(_, at))| Err(undefined(key, at)))
    }
}

fn unknown() -> Type {
    Type::Other("unknown".into())
}

fn undefined((name, number): Key, at: usize) -> Error {
    match number {
        0 => Error::new(at, format!("{name} is not defined")),
        _ => Error::new(at, format!("{name}#{number} is not defined")),
    }
}
