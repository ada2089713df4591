//! The pretty forms that modules and functions share across dialects.

use std::sync::Arc;

use super::Parser;
use crate::{Attribute, Attributes, FunctionType, Operation, Region, Result, Type};

impl Parser<'_> {
    /// `@name attributes {…} { … }`, of which only the region is needed.
    pub fn module(&mut self, op: &mut Operation) -> Result<()> {
        if self.peek("@") {
            op.attributes.insert("sym_name".into(), self.symbol()?.as_str().into());
        }
        self.format(op, "[? attributes <attrs> ?] <region>")
    }

    /// `private`, `public` or `nested`, if one is next.
    pub fn visibility(&mut self, op: &mut Operation) {
        if let Some(word) = ["public", "private", "nested"].into_iter().find(|word| self.eat(word))
        {
            op.attributes.insert("sym_visibility".into(), word.into());
        }
    }

    /// `private @name(%a: A {…}) -> (R {…}) attributes {…} { … }`. It sets `sym_visibility`,
    /// `sym_name`, `function_type`, `arg_attrs` and `res_attrs`. A declaration has no blocks.
    pub fn function(&mut self, op: &mut Operation) -> Result<()> {
        self.visibility(op);
        op.attributes.insert("sym_name".into(), self.symbol()?.as_str().into());
        let mut arguments = Vec::new();
        let inputs = self.list("(", ")", |p| {
            if !p.peek("%") {
                return p.annotated_type();
            }
            let mut argument = p.typed_argument()?;
            let attributes = p.annotations()?;
            argument.location = argument.location.or(p.location()?);
            arguments.push(argument.clone());
            Ok((argument.ty, attributes))
        })?;
        let results = match self.eat("->") {
            true if self.peek("(") => self.list("(", ")", Self::annotated_type)?,
            true => vec![(self.ty()?, Attributes::new())],
            false => Vec::new(),
        };
        let (inputs, input_attributes): (_, Vec<_>) = inputs.into_iter().unzip();
        let (results, result_attributes): (_, Vec<_>) = results.into_iter().unzip();
        let ty = Type::Function(Arc::new(FunctionType { inputs, results }));
        op.attributes.insert("function_type".into(), Attribute::Type(ty));
        op.attributes.insert("arg_attrs".into(), input_attributes.into());
        op.attributes.insert("res_attrs".into(), result_attributes.into());
        self.format(op, "[? attributes <attrs> ?]")?;
        let body = if self.peek("{") && !self.peek("{-#") {
            self.region_with(arguments)?
        } else {
            Region::default()
        };
        op.regions.push(body);
        Ok(())
    }

    fn annotated_type(&mut self) -> Result<(Type, Attributes)> {
        let annotated = (self.ty()?, self.annotations()?);
        self.location().map(|_| annotated)
    }

    fn annotations(&mut self) -> Result<Attributes> {
        if self.peek("{") { self.dictionary() } else { Ok(Attributes::new()) }
    }
}
