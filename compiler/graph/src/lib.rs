//! The tensor IR: what every front end produces and every later phase consumes.
//!
//! Internal to eyrie.

mod access;
pub mod body;
pub mod build;
mod control;
mod error;
mod global;
pub mod interpret;
pub mod ir;
pub mod limits;
mod ordered;
pub mod scalar;
mod scoped;
pub mod size;
mod source;
pub mod text;
mod verify;

pub use access::Contraction;
pub use body::{Body, Guard, Load, Node, Scalar};
pub use build::{BodyBuilder, Builder};
pub use control::{If, Measure, While};
pub use error::{Error, Result};
pub use eyrie_types::container::Role;
pub use eyrie_types::{ElementType, ElementTypeExt, Literal, Tensor, TensorExt};
pub use global::{Global, Initial, Parameter, Weight};
pub use ir::{
    Block, Check, Configuration, Dispatch, Extend, Function, Launch, Module, Op, OpKind, Reduction,
    Relation, Structured, Type, Value, Values, Work, Workgroups,
};
pub use ordered::{Ordered, Procedure};
pub use scalar::ScalarOp;
pub use scoped::Scoped;
pub use size::{Atom, Size, Symbol, Term};
pub use source::{Origin, Pin, Source};
pub use verify::{verify, verify_module};
