//! Tiles a parallel loop and hands one tile to each workgroup along a dimension.

use eyrie_graph::Size;

/// The record of a loop over `0..extent` that workgroups have taken the place of.
#[derive(Clone, Debug)]
pub struct Distributed {
    pub extent: Size,
    /// How many iterations a workgroup takes. With none given, one workgroup takes them all.
    pub tile: Option<Size>,
    pub dimension: usize,
}

/// Consecutive positions along an axis.
#[derive(Clone, Debug)]
pub struct Span {
    pub start: Size,
    pub count: Size,
}

impl Distributed {
    pub fn workgroups(&self) -> Size {
        match &self.tile {
            Some(tile) => self.extent.ceil_div(tile),
            None => self.extent.at_most(1),
        }
    }

    /// The iterations of the workgroup with this `id`.
    pub fn span(&self, id: &Size) -> Span {
        let whole = Span::whole(&self.extent);
        self.tile.as_ref().map_or(whole.clone(), |tile| whole.piece(id, tile))
    }
}

/// The place in a grid of the workgroup that comes at `[x, y]` when the grid is run in bands of
/// about `height` of its `counts[0]` rows, a band at a time; and the rows of its band.
pub fn banded([x, y]: [Size; 2], counts: &[Size], height: &Size) -> ([Size; 2], Span) {
    let (rows, columns) = (&counts[0], &counts[1]);
    let height = rows.ceil_div(rows.ceil_div(height).at_least(1)).at_least(1);
    let (band, within) = (y * rows + x).div_mod(&(&height * columns));
    let start = band * &height;
    let count = (rows - &start).at_most(height).at_least(1);
    let (y, x) = within.div_mod(&count);
    ([&start + x, y], Span { start, count })
}

impl Span {
    pub fn whole(extent: &Size) -> Self {
        Self { start: Size::ZERO, count: extent.clone() }
    }

    /// One of the pieces of `length` that cover the span. The last may be short.
    pub fn piece(&self, number: &Size, length: impl Into<Size>) -> Span {
        let length = length.into();
        let skipped = number * &length;
        let count = match self.count.exact_div(&length) {
            Some(_) => length,
            None => (&self.count - &skipped).at_most(length),
        };
        Span { start: &self.start + skipped, count }
    }
}
