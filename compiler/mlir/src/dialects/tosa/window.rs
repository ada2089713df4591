//! Where a kernel lies on the spatial axes of a channels-last image.

use super::operands::list;
use crate::prelude::*;

pub struct Window {
    pub kernel: Vec<Size>,
    /// The number of the kernel's places along each axis.
    pub output: Vec<Size>,
    before: Vec<Size>,
    strides: Vec<Size>,
    dilations: Vec<Size>,
}

/// Like [`list`], for sizes that are at least 1.
pub fn positive(n: &mut Node, k: usize, name: &str, count: usize) -> Result<Vec<Size>> {
    let (sizes, message) = (list(n, k, name, count)?, format!("{name} must be positive"));
    sizes.iter().try_for_each(|size| n.b.check(&Size::ONE, Relation::AtMost, size, &message))?;
    Ok(sizes)
}

impl Window {
    /// The stride and the padding are attributes, or else operands `k` and `k + 1`.
    pub fn new(n: &mut Node, image: &[Size], kernel: &[Size], k: usize) -> Result<Self> {
        let rank = kernel.len();
        let (strides, pads) = (positive(n, k, "stride", rank)?, list(n, k + 1, "pad", 2 * rank)?);
        let dilations = match n.op.attribute("dilation") {
            Some(_) => positive(n, k, "dilation", rank)?,
            None => vec![Size::ONE; rank],
        };
        let mut output = Vec::new();
        for axis in 0..rank {
            let padded = &image[axis] + &pads[2 * axis] + &pads[2 * axis + 1];
            let room = padded - (&kernel[axis] - 1) * &dilations[axis] - 1;
            output.push(room.floor_div(&strides[axis]) + 1);
            n.b.check_extent(&output[axis])?;
        }
        let before = pads.into_iter().step_by(2).collect();
        Ok(Self { kernel: kernel.to_vec(), output, before, strides, dilations })
    }

    /// The position on spatial `axis` of a tap of the kernel at `place`.
    pub fn position(&self, axis: usize, place: &Size, tap: &Size) -> Size {
        place * &self.strides[axis] + tap * &self.dilations[axis] - &self.before[axis]
    }

    /// The image's index for an output's `index`, the kernel's `taps`, and a `channel`.
    pub fn source(&self, index: &[Size], taps: &[Size], channel: &Size) -> Vec<Size> {
        let spatial = (0..self.kernel.len()).map(|a| self.position(a, &index[a + 1], &taps[a]));
        [index[0].clone()].into_iter().chain(spatial).chain([channel.clone()]).collect()
    }

    /// The output's shape.
    pub fn shape(&self, batch: &Size, channels: &[Size]) -> Vec<Size> {
        [std::slice::from_ref(batch), &self.output, channels].concat()
    }
}
