//! What any lowering can ask about its operation: attributes, regions and declared types.

use eyrie_graph::Error;
use eyrie_mlir_text::{Block, FromAttribute, ValueId};

use crate::prelude::*;
use crate::program::Program;

/// An operation that is being lowered. Nothing about it has been verified.
pub trait Site<'a> {
    fn operation(&self) -> &'a Operation;
    fn program(&self) -> &'a Program<'a>;

    fn error(&self, message: impl Into<String>) -> Error {
        Error::new(&self.program().source(self.operation()), message)
    }

    /// An error with `message`, unless `condition` holds.
    fn ensure(&self, condition: bool, message: &str) -> Result<()> {
        if condition { Ok(()) } else { Err(self.error(message)) }
    }

    /// An error unless as many of `what` were `found` as are `expected`.
    fn ensure_count(&self, expected: usize, found: usize, what: &str) -> Result<()> {
        let plural = if expected == 1 { "" } else { "s" };
        match expected == found {
            true => Ok(()),
            false => Err(self.error(format!("expected {expected} {what}{plural}, found {found}"))),
        }
    }

    /// The attribute at `path`, if there is one. `numbers/offset_dims` is a field of `numbers`.
    fn optional<T: FromAttribute>(&self, path: &str) -> Result<Option<T>> {
        let mut names = path.split('/');
        let outer = names.next().and_then(|name| self.operation().attribute(name));
        let found = outer.and_then(|outer| names.try_fold(outer, Attribute::field));
        let wrong = || self.error(format!("the attribute {path} must be {}", T::expected()));
        found.map(|attribute| attribute.to().ok_or_else(wrong)).transpose()
    }

    /// The attribute at `path`.
    fn get<T: FromAttribute>(&self, path: &str) -> Result<T> {
        self.optional(path)?.ok_or_else(|| self.error(format!("the attribute {path} is missing")))
    }

    fn get_or<T: FromAttribute>(&self, path: &str, default: T) -> Result<T> {
        Ok(self.optional(path)?.unwrap_or(default))
    }

    /// The attribute at `path`, which must be one of `rank` axes.
    fn axis(&self, path: &str, rank: usize) -> Result<usize> {
        let axis = self.get(path)?;
        self.ensure(axis < rank, &format!("there is no axis {axis} among {rank}")).map(|()| axis)
    }

    fn operand_count(&self) -> usize {
        self.operation().operands.len()
    }

    fn operand_id(&self, k: usize) -> Result<ValueId> {
        let found = self.operation().operands.get(k).copied();
        found.ok_or_else(|| self.error(format!("operand {k} is missing")))
    }

    fn type_of(&self, value: ValueId) -> &'a Type {
        self.program().document.type_of(value)
    }

    fn operand_type(&self, k: usize) -> Result<&'a Type> {
        Ok(self.type_of(self.operand_id(k)?))
    }

    fn result_type(&self, k: usize) -> Result<&'a Type> {
        let found = self.operation().result_types.get(k);
        found.ok_or_else(|| self.error(format!("result {k} is missing")))
    }

    /// What the elements of `ty` are stored as: for complex ones, each part; for `index`, `i64`.
    fn storage(&self, ty: &Type) -> Result<ElementType> {
        ty.storage()
            .ok_or_else(|| self.error(format!("the type {} is not supported", ty.element())))
    }

    /// What result `k` is computed in: its [storage](Self::storage), or the float that a
    /// quantised type expresses.
    fn result_element(&self, k: usize) -> Result<ElementType> {
        let ty = self.result_type(k)?;
        ty.quantization().map_or_else(|| self.storage(ty), |quantized| Ok(quantized.expressed))
    }

    /// The declared shape of result `k`, which must have no `?`.
    fn result_shape(&self, k: usize) -> Result<Vec<Size>> {
        let shape = self.result_type(k)?.static_shape();
        let shape = shape.ok_or_else(|| self.error("the result's sizes must be fixed"))?;
        Ok(shape.into_iter().map(Size::from).collect())
    }

    fn region(&self, k: usize) -> Result<&'a Region> {
        let found = self.operation().regions.get(k);
        found.ok_or_else(|| self.error(format!("region {k} is missing")))
    }

    /// Region `k`, unless it is left out, as the `else` of a branch may be.
    fn arm(&self, k: usize) -> Option<&'a Region> {
        self.operation().regions.get(k).filter(|region| !region.blocks.is_empty())
    }

    /// The only block of `region`.
    fn only_block<'r>(&self, region: &'r Region) -> Result<&'r Block> {
        match &region.blocks[..] {
            [block] => Ok(block),
            blocks => Err(self.error(format!("expected one block, found {}", blocks.len()))),
        }
    }

    /// The operation that the symbol attribute at `path` names.
    fn symbol(&self, path: &str) -> Result<&'a Operation> {
        let name: String = self.get(path)?;
        self.program().symbol(&name).ok_or_else(|| self.error(format!("@{name} is not defined")))
    }

    /// The body of `function`.
    fn body_of(&self, function: &'a Operation) -> Result<&'a Region> {
        function.regions.first().filter(|region| !region.blocks.is_empty()).ok_or_else(|| {
            let name = crate::program::name_of(function).unwrap_or_default();
            self.error(format!("@{name} has no body"))
        })
    }

    /// The operation whose result `value` is. A block's argument has none.
    fn definition(&self, value: ValueId) -> Option<&'a Operation> {
        self.program().definition(value)
    }
}
