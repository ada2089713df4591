//! Affine maps, as in `affine_map<(d0, d1)[s0] -> (d0 + s0, d1 floordiv 2)>`.

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AffineMap {
    pub dimensions: usize,
    pub symbols: usize,
    pub results: Vec<AffineExpr>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AffineExpr {
    Constant(i64),
    Dimension(usize),
    Symbol(usize),
    /// `a - b` is `a + b * -1`.
    Binary(AffineOp, Box<[AffineExpr; 2]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AffineOp {
    Add,
    Mul,
    FloorDiv,
    CeilDiv,
    Mod,
}

impl AffineExpr {
    pub fn binary(op: AffineOp, left: AffineExpr, right: AffineExpr) -> AffineExpr {
        AffineExpr::Binary(op, Box::new([left, right]))
    }
}
