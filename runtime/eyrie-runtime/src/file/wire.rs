//! A module's description, as Protocol Buffers messages.
//!
//! A tag is never reused or given another meaning. A reader skips the fields that it does not know,
//! so a field that a module cannot do without also needs an entry in [`Description::required`].

use prost::bytes::Bytes;
use prost::{Message, Oneof};

/// The entries of [`Description::required`] that this runtime knows.
pub const FEATURES: &[&str] = &[];

/// All of a module but its constants.
#[derive(Clone, PartialEq, Message)]
#[prost(skip_debug)]
pub struct Description {
    #[prost(string, repeated, tag = "1")]
    pub required: Vec<String>,
    #[prost(message, repeated, tag = "2")]
    pub functions: Vec<Function>,
    /// The best comes first.
    #[prost(message, repeated, tag = "3")]
    pub targets: Vec<Target>,
}

/// The first field of a [`Description`], which every runtime can read whatever the others become.
#[derive(Clone, PartialEq, Message)]
#[prost(skip_debug)]
pub struct Preamble {
    #[prost(string, repeated, tag = "1")]
    pub required: Vec<String>,
}

#[derive(Clone, PartialEq, Message)]
#[prost(skip_debug)]
pub struct Function {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(message, required, tag = "2")]
    pub ports: Ports,
    /// What the bytecode takes and gives, if that is not `ports`.
    #[prost(message, optional, tag = "3")]
    pub tensors: Option<Ports>,
}

#[derive(Clone, PartialEq, Message)]
#[prost(skip_debug)]
pub struct Ports {
    #[prost(message, repeated, tag = "1")]
    pub inputs: Vec<Tensor>,
    #[prost(message, repeated, tag = "2")]
    pub outputs: Vec<Tensor>,
}

#[derive(Clone, PartialEq, Message)]
#[prost(skip_debug)]
pub struct Tensor {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(uint32, tag = "2")]
    pub element: u32,
    #[prost(message, repeated, tag = "3")]
    pub shape: Vec<Axis>,
    #[prost(bool, tag = "4")]
    pub is_sequence: bool,
    #[prost(bool, tag = "5")]
    pub is_optional: bool,
    #[prost(bool, tag = "6")]
    pub is_bare_scalar: bool,
    #[prost(uint64, optional, tag = "7")]
    pub extended_input: Option<u64>,
    #[prost(uint64, tag = "8")]
    pub extended_axis: u64,
}

#[derive(Clone, PartialEq, Message)]
#[prost(skip_debug)]
pub struct Axis {
    #[prost(oneof = "Size", tags = "1, 2, 3")]
    pub size: Option<Size>,
}

#[derive(Clone, PartialEq, Oneof)]
#[prost(skip_debug)]
pub enum Size {
    #[prost(uint64, tag = "1")]
    Fixed(u64),
    #[prost(string, tag = "2")]
    Symbol(String),
    #[prost(string, tag = "3")]
    Expression(String),
}

#[derive(Clone, PartialEq, Message)]
#[prost(skip_debug)]
pub struct Target {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(string, repeated, tag = "2")]
    pub features: Vec<String>,
    #[prost(bytes = "bytes", tag = "3")]
    pub bytecode: Bytes,
    /// Tells a device how to read `code`.
    #[prost(string, tag = "4")]
    pub format: String,
    #[prost(bytes = "bytes", tag = "5")]
    pub code: Bytes,
    #[prost(message, repeated, tag = "6")]
    pub globals: Vec<Global>,
    #[prost(message, repeated, tag = "7")]
    pub initializers: Vec<Function>,
    #[prost(message, repeated, tag = "8")]
    pub links: Vec<Links>,
}

#[derive(Clone, PartialEq, Message)]
#[prost(skip_debug)]
pub struct Global {
    #[prost(message, required, tag = "1")]
    pub tensor: Tensor,
    #[prost(bool, tag = "2")]
    pub is_mutable: bool,
    /// Zeros, if there is none.
    #[prost(oneof = "Initial", tags = "3, 4")]
    pub initial: Option<Initial>,
}

#[derive(Clone, PartialEq, Oneof)]
#[prost(skip_debug)]
pub enum Initial {
    #[prost(message, tag = "3")]
    Constant(Constant),
    #[prost(message, tag = "4")]
    Parameter(Parameter),
}

#[derive(Clone, PartialEq, Message)]
#[prost(skip_debug)]
pub struct Constant {
    #[prost(uint64, tag = "1")]
    pub offset: u64,
    #[prost(uint64, repeated, tag = "2")]
    pub shape: Vec<u64>,
}

#[derive(Clone, PartialEq, Message)]
#[prost(skip_debug)]
pub struct Parameter {
    #[prost(string, tag = "1")]
    pub scope: String,
    #[prost(string, tag = "2")]
    pub key: String,
}

#[derive(Clone, PartialEq, Message)]
#[prost(skip_debug)]
pub struct Links {
    #[prost(uint64, repeated, tag = "1")]
    pub loads: Vec<u64>,
    #[prost(uint64, repeated, tag = "2")]
    pub stores: Vec<u64>,
    #[prost(uint64, repeated, tag = "3")]
    pub weights: Vec<u64>,
}
