//! The tile that gets a product done soonest.

use eyrie_kernel::gpu::Format;

use crate::gpu::Gpu;

const TILES: [[usize; 2]; 12] = [
    [128, 128],
    [128, 64],
    [64, 64],
    [128, 32],
    [64, 32],
    [32, 64],
    [32, 32],
    [64, 16],
    [16, 32],
    [16, 16],
    [32, 8],
    [16, 8],
];

/// The rows and columns of a workgroup's tile, and its invocations, for so many products with these
/// rows, columns and length.
pub fn best_tile(
    gpu: &Gpu,
    format: Option<Format>,
    batches: usize,
    [rows, columns, length]: [usize; 3],
) -> ([usize; 2], usize) {
    let (rate, bytes) = match format {
        None => (100.0, 4.0),
        Some(Format::Tf32) => (350.0, 4.0),
        Some(_) => (1000.0, 2.0),
    };
    let time = |&[height, width]: &[usize; 2]| {
        let tiles = batches as f64 * rows.div_ceil(height) as f64 * columns.div_ceil(width) as f64;
        let step = (height * width) as f64 / rate + (height + width) as f64 * bytes / 80.0;
        (tiles / gpu.processors() as f64).ceil() * (length as f64 * step + 600.0)
    };
    let best = TILES.iter().min_by(|a, b| time(a).total_cmp(&time(b)));
    (*best.expect("there are tiles"), 256)
}
