//! Factorisations and solves: StableHLO's own, and the LAPACK routines that JAX calls instead.

use crate::algorithms::factor::{lu, product_of_reflectors, qr};
use crate::algorithms::matrices::Batch;
use crate::algorithms::triangular::{System, cholesky, solve, triangle};
use crate::prelude::*;

pub const ENTRIES: &[Entry] = &[
    Entry::tensor("stablehlo.cholesky", CHOLESKY, factor),
    Entry::tensor("stablehlo.triangular_solve", PLAIN, triangular_solve),
];

const CHOLESKY: Syntax = Format("% [? , lower = $lower ?] <attrs> : <signature>");

fn factor(n: &mut Node) -> Result<Array> {
    let (a, is_lower) = (n.expressed(0)?, n.get_or("lower", false)?);
    let (batch, a) = Batch::gather(n, a)?;
    let [factor, info] = cholesky(n, a, is_lower)?;
    let factor = triangle(n, factor, info, is_lower)?;
    let factor = batch.restore(n, factor)?;
    n.stored(0, factor)
}

fn triangular_solve(n: &mut Node) -> Result<Array> {
    let (transposes, conjugates) = match n.get::<String>("transpose_a")?.as_str() {
        "NO_TRANSPOSE" => (false, false),
        "TRANSPOSE" => (true, false),
        "ADJOINT" => (true, true),
        other => return Err(n.error(format!("{other} is not a way to transpose"))),
    };
    let (is_left, is_lower) = (n.get("left_side")?, n.get("lower")?);
    let has_unit_diagonal = n.get("unit_diagonal")?;
    let system = System { is_left, is_lower, has_unit_diagonal, transposes, conjugates };
    let (a, b) = (n.expressed(0)?, n.expressed(1)?);
    let (batch, a) = Batch::gather(n, a)?;
    let b = batch.gather_like(n, b, 2)?;
    let x = solve(n, &system, a, b)?;
    let x = batch.restore(n, x)?;
    n.stored(0, x)
}

/// A routine, given the matrices of its first operand.
type Routine = fn(&mut Node, &Batch, Array) -> Result<Vec<Array>>;

/// The results of the custom call `target`, if that is one of these.
pub fn call(n: &mut Node, target: &str) -> Option<Result<Vec<Item>>> {
    let typed = target.strip_prefix("lapack_").and_then(|name| name.strip_suffix("_ffi"));
    let routine: Routine = match typed.and_then(|name| name.get(1..)).unwrap_or(target) {
        "potrf" => |n, _, a| Ok(cholesky(n, a, option(n, "uplo", "LU")? == 'L')?.into()),
        "trsm" => trsm,
        "getrf" => |n, _, a| Ok(lu(n, a)?.into()),
        "geqrf" | "Qr" => |n, _, a| Ok(qr(n, a)?.into()),
        "orgqr" | "ungqr" | "ProductOfElementaryHouseholderReflectors" => |n, batch, a| {
            let scales = n.array(1)?;
            let scales = batch.gather_like(n, scales, 1)?;
            Ok(vec![product_of_reflectors(n, a, scales)?])
        },
        _ => return None,
    };
    Some(n.array(0).and_then(|a| {
        let (batch, a) = Batch::gather(n, a)?;
        let results = routine(n, &batch, a)?;
        results.into_iter().map(|x| batch.restore(n, x).map(Item::Array)).collect()
    }))
}

fn trsm(n: &mut Node, batch: &Batch, a: Array) -> Result<Vec<Array>> {
    // Older exports pass a factor, which is always 1.
    if n.operand_count() > 2 && n.operand_type(2)?.storage().is_some_and(ElementType::is_float) {
        let parts = n.array(2)?.parts().into_iter().zip([1.0, 0.0]);
        let is_one = parts
            .into_iter()
            .all(|(part, one)| n.peek_uniform(part).is_some_and(|x| x.to_f64() == one));
        n.ensure(is_one, "the factor alpha must be the constant 1")?;
    }
    let operation = option(n, "trans_x", "NTC")?;
    let system = System {
        is_left: option(n, "side", "LR")? == 'L',
        is_lower: option(n, "uplo", "LU")? == 'L',
        has_unit_diagonal: option(n, "diag", "NU")? == 'U',
        transposes: operation != 'N',
        conjugates: operation == 'C',
    };
    let b = n.array(1)?;
    let b = batch.gather_like(n, b, 2)?;
    Ok(vec![solve(n, &system, a, b)?])
}

/// One of LAPACK's one-letter arguments.
fn option(n: &Node, name: &str, letters: &str) -> Result<char> {
    let code: usize = match n.optional(&format!("backend_config/{name}"))? {
        Some(code) => code,
        None => n.get(&format!("mhlo.backend_config/{name}"))?,
    };
    let letter = letters.chars().find(|&letter| letter as usize == code);
    letter.ok_or_else(|| n.error(format!("{name} must be the code of one of {letters}")))
}
