//! Runs blocks, regions and calls on tensors, and holds each result to its declared type.

use eyrie_mlir_text::Block;

use crate::entry::OnTensors;
use crate::prelude::*;
use crate::{dialects, signature};

impl<'a> Node<'a> {
    /// What `function` returns for `arguments`.
    pub fn call(&mut self, function: &'a Operation, arguments: Vec<Item>) -> Result<Vec<Item>> {
        let declared = &signature::function_type(self, function)?.results;
        let results = self.run(self.body_of(function)?, arguments)?;
        self.conform_all(results, declared.iter(), "result")
    }

    /// What `region` yields for `arguments`. It may be run any number of times.
    pub fn run(&mut self, region: &Region, arguments: Vec<Item>) -> Result<Vec<Item>> {
        if region.blocks.len() > 1 {
            return dialects::cf::run(self, region, arguments);
        }
        match self.run_block(self.only_block(region)?, arguments)? {
            Some(terminator) => self.lookup_all(&terminator.operands),
            None => Ok(Vec::new()),
        }
    }

    /// What the operation's region `k` yields, which is nothing if it is left out.
    pub fn run_arm(&mut self, k: usize, arguments: Vec<Item>) -> Result<Vec<Item>> {
        self.arm(k).map_or(Ok(Vec::new()), |region| self.run(region, arguments))
    }

    /// Lowers `block` as far as its terminator, and returns that.
    pub fn run_block<'r>(
        &mut self,
        block: &'r Block,
        arguments: Vec<Item>,
    ) -> Result<Option<&'r Operation>> {
        let document = self.program.document;
        let types = block.arguments.iter().map(|&argument| document.type_of(argument));
        let arguments = self.conform_all(arguments, types, "argument")?;
        self.state.items.extend(block.arguments.iter().copied().zip(arguments));
        let (operations, terminator) = dialects::split_terminator(block);
        self.state.descend(self)?;
        let outcome = operations.iter().try_for_each(|op| self.lower(op));
        self.state.ascend();
        self.b.set_source(self.program.source(self.op));
        outcome.map(|()| terminator)
    }

    /// Lowers `op`, so that its results can be [looked up](Self::lookup).
    pub fn lower(&mut self, op: &Operation) -> Result<()> {
        let mut n = self.program.node(self.b, self.state, op);
        n.state.step(&n)?;
        n.b.begin_node()?;
        let entry = dialects::entry(&n)?;
        let results = match entry.on_tensors {
            OnTensors::Mapped => n.elementwise(entry)?,
            OnTensors::One(lower) => vec![lower(&mut n)?.into()],
            OnTensors::Many(lower) => lower(&mut n)?,
            OnTensors::Terminator => return Err(n.error("this must be the last in its block")),
            OnTensors::Refused(why) => return Err(n.error(why)),
        };
        let results = n.conform_all(results, op.result_types.iter(), "result")?;
        for (&id, item) in op.results.iter().zip(results) {
            let item = match item {
                Item::Array(array) => array.try_map(|part| n.b.admit(part))?.into(),
                Item::Size(size) => n.b.abbreviate(&size)?.into(),
                other => other,
            };
            n.state.items.insert(id, item);
        }
        Ok(())
    }

    fn conform_all<'t>(
        &mut self,
        items: Vec<Item>,
        types: impl ExactSizeIterator<Item = &'t Type>,
        role: &str,
    ) -> Result<Vec<Item>> {
        self.ensure_count(types.len(), items.len(), role)?;
        items.into_iter().zip(types).map(|(item, ty)| self.conform(item, ty, role)).collect()
    }

    /// `item`, which must have the declared type. Sizes are checked at the call if they must be.
    pub fn conform(&mut self, item: Item, ty: &Type, role: &str) -> Result<Item> {
        let array = match (item, ty) {
            // A dialect's own type is whatever that dialect makes of it.
            (item, Type::Other(name)) if name.starts_with('!') => return Ok(item),
            (item @ Item::Size(_), Type::Index) => return Ok(item),
            (Item::Size(size), _) => self.b.tensor_of(self.storage(ty)?, &[], &[size])?.into(),
            (Item::Tuple(items), Type::Tuple(types)) => {
                return self.conform_all(items, types.iter(), "element").map(Item::Tuple);
            }
            (item, _) => self.array_of(&item)?,
        };
        let (element, found) = (self.storage(ty)?, self.b.ty(array.first()).clone());
        let is_complex = matches!(array, Array::Complex(..));
        let sizes = || found.shape.iter().zip(ty.shape()).filter_map(|(a, b)| Some((a, (*b)?)));
        if (found.element, found.shape.len(), is_complex)
            != (element, ty.shape().len(), ty.is_complex())
            || sizes()
                .any(|(found, declared)| found.as_const().is_some_and(|n| n != declared as i64))
        {
            let kind = if is_complex { "complex " } else { "" };
            return Err(self.error(format!("the {role} is declared as {ty}, but is {kind}{found}")));
        }
        if *ty == Type::Index
            && let Some(mut sizes) = self.b.known(array.first())
        {
            return Ok(sizes.remove(0).into());
        }
        let mut shape = found.shape.clone();
        for (size, declared) in shape.iter_mut().zip(ty.shape()) {
            if let Some(declared) = declared.filter(|_| size.as_const().is_none()) {
                self.b.equate(
                    size,
                    &declared.into(),
                    &format!("the {role} is declared as {ty}"),
                )?;
                *size = declared.into();
            }
        }
        if shape == found.shape {
            return Ok(array.into());
        }
        Ok(array.try_map(|part| self.b.reshape(part, &shape))?.into())
    }
}
