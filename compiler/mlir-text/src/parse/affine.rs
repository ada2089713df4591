//! Parses affine maps.

use super::Parser;
use crate::{AffineExpr, AffineMap, AffineOp, Error, Result};

/// How many operators one result of a map may have. They nest, so this bounds its depth.
const MOST_OPERATORS: usize = 256;

struct Scope<'a> {
    dimensions: Vec<&'a str>,
    symbols: Vec<&'a str>,
    operators: usize,
}

impl Parser<'_> {
    /// `<(d0, d1)[s0] -> (d0 + s0, d1)>`.
    pub(super) fn affine_map(&mut self) -> Result<AffineMap> {
        self.expect("<")?;
        let dimensions = self.list("(", ")", Self::word)?;
        let symbols = if self.peek("[") { self.list("[", "]", Self::word)? } else { Vec::new() };
        let mut scope = Scope { dimensions, symbols, operators: 0 };
        self.expect("->")?;
        let results = self.list("(", ")", |p| {
            scope.operators = 0;
            p.affine_sum(&mut scope)
        })?;
        self.expect(">")?;
        Ok(AffineMap { dimensions: scope.dimensions.len(), symbols: scope.symbols.len(), results })
    }

    fn affine_sum(&mut self, scope: &mut Scope) -> Result<AffineExpr> {
        let mut sum = self.affine_product(scope)?;
        loop {
            let term = if self.eat("+") {
                self.affine_product(scope)?
            } else if self.eat("-") {
                negated(self.affine_product(scope)?)
            } else {
                return Ok(sum);
            };
            sum = AffineExpr::binary(AffineOp::Add, sum, term);
        }
    }

    fn affine_product(&mut self, scope: &mut Scope) -> Result<AffineExpr> {
        use AffineOp::{CeilDiv, FloorDiv, Mod, Mul};
        let operators = [("*", Mul), ("floordiv", FloorDiv), ("ceildiv", CeilDiv), ("mod", Mod)];
        let mut product = self.affine_factor(scope)?;
        while let Some((_, op)) = operators.iter().find(|(token, _)| self.eat(token)) {
            product = AffineExpr::binary(*op, product, self.affine_factor(scope)?);
        }
        Ok(product)
    }

    fn affine_factor(&mut self, scope: &mut Scope) -> Result<AffineExpr> {
        scope.operators += 1;
        if scope.operators > MOST_OPERATORS {
            return Err(self.error(format!("this has more than {MOST_OPERATORS} operators")));
        }
        if self.peek_number() {
            return self.integer().map(AffineExpr::Constant);
        } else if self.eat("-") {
            return self.nested(|p| p.affine_factor(scope)).map(negated);
        } else if self.eat("(") {
            let inner = self.nested(|p| p.affine_sum(scope))?;
            return self.expect(")").map(|()| inner);
        }
        let (at, word) = (self.at, self.word()?);
        let find = |names: &[&str]| names.iter().position(|name| *name == word);
        let dimension = find(&scope.dimensions).map(AffineExpr::Dimension);
        let found = dimension.or(find(&scope.symbols).map(AffineExpr::Symbol));
        found.ok_or_else(|| Error::new(at, format!("the map has no dimension or symbol {word}")))
    }
}

fn negated(expr: AffineExpr) -> AffineExpr {
    AffineExpr::binary(AffineOp::Mul, expr, AffineExpr::Constant(-1))
}
