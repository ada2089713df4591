//! Convolutions and pooling, whose names spell their operands' axes.
//!
//! In `conv_2d_nhwc_hwcf`, `d`, `h` and `w` are spatial; `n` is the batch, `g` the group, `c` the
//! input channel, `f` the filter, and `m` a depthwise multiplier.

use eyrie_mlir_text::{AffineExpr, AffineMap, AffineOp};

use super::contraction::{cast_like, sum_of_products};
use super::space::{Space, projection};
use super::{lower, named};
use crate::dialects::arith::cast::Sign;
use crate::dialects::arith::integer::Integer;
use crate::formulas::element;
use crate::prelude::*;

pub const ENTRIES: &[Entry] = named! { window;
    conv_1d conv_1d_ncw_fcw conv_1d_nwc_wcf
    conv_2d conv_2d_nchw_fchw conv_2d_nchw_fchw_q conv_2d_nhwc_fhwc conv_2d_nhwc_fhwc_q
    conv_2d_nhwc_hwcf conv_2d_nhwc_hwcf_q conv_2d_ngchw_fgchw conv_2d_ngchw_gfchw
    conv_2d_ngchw_gfchw_q conv_2d_nhwgc_gfhwc conv_2d_nhwgc_gfhwc_q
    conv_3d conv_3d_ncdhw_fcdhw conv_3d_ndhwc_dhwcf conv_3d_ndhwc_dhwcf_q
    depthwise_conv_1d_ncw_cw depthwise_conv_1d_nwc_wc depthwise_conv_1d_nwc_wcm
    depthwise_conv_2d_nchw_chw depthwise_conv_2d_nhwc_hwc depthwise_conv_2d_nhwc_hwc_q
    depthwise_conv_2d_nhwc_hwcm depthwise_conv_2d_nhwc_hwcm_q
    depthwise_conv_3d_ncdhw_cdhw depthwise_conv_3d_ndhwc_dhwc depthwise_conv_3d_ndhwc_dhwcm
    pooling_ncw_max pooling_ncw_sum pooling_nwc_max pooling_nwc_max_unsigned pooling_nwc_min
    pooling_nwc_min_unsigned pooling_nwc_sum
    pooling_nchw_max pooling_nchw_sum pooling_nhwc_max pooling_nhwc_max_unsigned pooling_nhwc_min
    pooling_nhwc_min_unsigned pooling_nhwc_sum
    pooling_ndhwc_max pooling_ndhwc_min pooling_ndhwc_sum
};

const SPATIAL: &str = "dhw";

fn window(n: &mut Node) -> Result<Vec<Item>> {
    let words = Vec::from_iter(n.op.name.trim_start_matches("linalg.").split('_'));
    let (image, kernel, out) = match words[..] {
        ["pooling", image, ..] => {
            let window = image.replace(['n', 'c'], "");
            let maps = maps(n, image, &window, image)?;
            return pool(n, &maps, words[2], words.len() > 3);
        }
        ["conv", "1d"] => ("w", "w", "w".into()),
        ["conv", "2d"] => ("hw", "hw", "hw".into()),
        ["conv", _, image, kernel, ..] => (image, kernel, image.replace('c', "f")),
        [_, _, _, image, kernel, ..] if kernel.contains('m') => {
            (image, kernel, format!("{image}m"))
        }
        [_, _, _, image, kernel, ..] => (image, kernel, image.into()),
        _ => (SPATIAL, SPATIAL, SPATIAL.into()),
    };
    sum_of_products(n, maps(n, image, kernel, &out)?, words.ends_with(&["q"]))
}

/// The maps of operands with these axes. A loop within the window has a capital letter.
fn maps(n: &Node, image: &str, kernel: &str, out: &str) -> Result<Vec<AffineMap>> {
    let tap = |axis: char| if SPATIAL.contains(axis) { axis.to_ascii_uppercase() } else { axis };
    let kernel: String = kernel.chars().map(tap).collect();
    let loops = out.to_owned() + &kernel.replace(|axis| out.contains(axis), "");
    let map =
        |axes: &str| projection(loops.len(), axes.chars().filter_map(|axis| loops.find(axis)));

    let rank = image.matches(|axis| SPATIAL.contains(axis)).count();
    let [strides, dilations] = ["strides", "dilations"].map(|name| {
        let steps = n.get_or(name, vec![1i64; rank])?;
        let suit = steps.len() == rank && steps.iter().all(|&step| step > 0);
        n.ensure(suit, &format!("expected {rank} positive {name}")).map(|()| steps)
    });
    let (mut sliding, taps) = (map(image), map(&image.chars().map(tap).collect::<String>()));
    let spatial = sliding.results.iter_mut().zip(taps.results).filter(|(at, tap)| *at != tap);
    for ((at, tap), (stride, dilation)) in spatial.zip(strides?.into_iter().zip(dilations?)) {
        let times = |x, step| AffineExpr::binary(AffineOp::Mul, x, AffineExpr::Constant(step));
        *at = AffineExpr::binary(AffineOp::Add, times(at.clone(), stride), times(tap, dilation));
    }
    Ok(vec![sliding, map(&kernel), map(out)])
}

/// The second operand gives only the window's shape.
fn pool(n: &mut Node, maps: &[AffineMap], kind: &str, is_unsigned: bool) -> Result<Vec<Item>> {
    let space = Space::of_operands(n, maps)?;
    let sign = if is_unsigned { Sign::Unsigned } else { Sign::Signed };
    lower(n, &space, |p, elements| {
        let (total, x) = (&elements[2], cast_like(p, &elements[0], &elements[2], sign));
        let is_float = p.result_element(0)?.is_float();
        Ok(vec![match (kind, is_float) {
            ("sum", _) => element::add(p, total, &x),
            ("max", true) => element::max(p, total, &x),
            ("max", false) => Integer::Max.apply(p, sign, total, &x),
            (_, true) => element::min(p, total, &x),
            (_, false) => Integer::Min.apply(p, sign, total, &x),
        }])
    })
}
