//! The sums of products with fixed maps: matrix products, batched, transposed, tiled or quantised.

use eyrie_mlir_text::AffineMap;

use super::space::{Space, projection};
use super::{lower, named};
use crate::dialects::arith::cast::{Sign, convert};
use crate::dialects::arith::enumerated;
use crate::formulas::element;
use crate::prelude::*;

pub const ENTRIES: &[Entry] = named! { contraction;
    dot matvec vecmat matmul matmul_transpose_a matmul_transpose_b quantized_matmul mmt4d
    batch_matvec batch_vecmat batch_matmul batch_matmul_transpose_a batch_matmul_transpose_b
    quantized_batch_matmul batch_mmt4d batch_reduce_matmul contract
};

/// The loops, and then those of each operand. A capital runs within a tile.
fn formula(name: &str) -> Option<[&'static str; 4]> {
    Some(match name {
        "dot" => ["k", "k", "k", ""],
        "matvec" => ["mk", "mk", "k", "m"],
        "vecmat" => ["nk", "k", "kn", "n"],
        "matmul" => ["mnk", "mk", "kn", "mn"],
        "matmul_transpose_a" => ["mnk", "km", "kn", "mn"],
        "matmul_transpose_b" => ["mnk", "mk", "nk", "mn"],
        "mmt4d" => ["mnkMNK", "mkMK", "nkNK", "mnMN"],
        "batch_reduce_matmul" => ["bmnk", "bmk", "bkn", "mn"],
        _ => return None,
    })
}

fn default_maps(name: &str) -> Option<Vec<AffineMap>> {
    let letters = match formula(name) {
        Some(letters) => letters.map(str::to_owned),
        None => formula(name.strip_prefix("batch_")?)?.map(|letters| format!("b{letters}")),
    };
    let [loops, operands @ ..] = &letters;
    let map =
        |axes: &String| projection(loops.len(), axes.chars().filter_map(|axis| loops.find(axis)));
    Some(operands.iter().map(map).collect())
}

fn contraction(n: &mut Node) -> Result<Vec<Item>> {
    let name = n.op.name.trim_start_matches("linalg.");
    let unquantised = name.strip_prefix("quantized_");
    let maps = n.optional("indexing_maps")?.or(default_maps(unquantised.unwrap_or(name)));
    let maps = maps.ok_or_else(|| n.error("the attribute indexing_maps is missing"))?;
    sum_of_products(n, maps, unquantised.is_some())
}

/// How the attribute `cast` extends integers.
pub fn cast_sign(n: &Node) -> Result<Sign> {
    let is_stated = n.op.attribute("cast").is_some();
    let is_unsigned = is_stated && enumerated(n, "cast", &["cast_signed", "cast_unsigned"])? == 1;
    Ok(if is_unsigned { Sign::Unsigned } else { Sign::Signed })
}

/// `x`, with the type of `like`.
pub fn cast_like(e: &mut BodyBuilder, x: &Element, like: &Element, sign: Sign) -> Element {
    let (like_re, re) = (element::re(e, like), element::re(e, x));
    match element::is_complex(like) {
        true => element::convert(e, x, e.ty(like_re), true),
        false => convert(e, re, e.ty(like_re), sign).into(),
    }
}

/// `maps` are those of the two factors and the output. Zero points come after the factors.
pub fn sum_of_products(
    n: &mut Node,
    mut maps: Vec<AffineMap>,
    has_zero_points: bool,
) -> Result<Vec<Item>> {
    n.ensure(maps.len() == 3 && n.op.results.len() == 1, "expected three maps and one result")?;
    if has_zero_points {
        let scalar = projection(maps[0].dimensions, []);
        maps.splice(2..2, [scalar.clone(), scalar]);
    }
    let (space, sign) = (Space::of_operands(n, &maps)?, cast_sign(n)?);
    lower(n, &space, |p, elements| {
        let total = &elements[elements.len() - 1];
        let [a, b] = [0, 1].map(|k| {
            let factor = cast_like(p, &elements[k], total, sign);
            let zero = has_zero_points.then(|| cast_like(p, &elements[2 + k], total, sign));
            zero.map_or(factor.clone(), |zero| element::sub(p, &factor, &zero))
        });
        let product = element::mul(p, &a, &b);
        Ok(vec![element::add(p, total, &product)])
    })
}
