//! How a sequence or an optional is held as plain tensors, by the compiler and the runtime alike.
//!
//! A sequence is a table and a vector of all its elements. The table is an `i64` matrix with one
//! row for each tensor: where its elements start, its rank, and its sizes, padded with ones.
//! An optional is a flag and then its content, which means nothing if the flag is false.

/// The most axes that a tensor in a sequence can have.
pub const MOST_AXES: usize = 8;
/// The column of a table that says where a tensor's elements start.
pub const START: usize = 0;
/// The column of a table that holds a tensor's rank.
pub const RANK: usize = 1;
/// The column of a table that holds a tensor's first size.
pub const SIZES: usize = 2;
/// The length of a table's row.
pub const COLUMNS: usize = SIZES + MOST_AXES;

/// What an input or an output is, if it is not a plain tensor of the caller's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// An optional's flag, a `bool` with no axes. It describes the one after it.
    Flag,
    /// A sequence's table. It describes the one after it.
    Table,
    /// A complex tensor's parts: `f32` or `f64`, with a last axis of 2.
    Complex,
    /// A tensor without axes, which the model declares as a plain number.
    Scalar,
    /// The value of the global of its name, before or after the call. These come last.
    State,
}
