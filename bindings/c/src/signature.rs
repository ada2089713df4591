//! Signatures as structures that C can read.

use std::any::Any;
use std::ffi::c_char;
use std::ptr::null;

use eyrie_runtime::internal::ElementTypeExt;
use eyrie_runtime::{Dim, Signature, TensorSpec};

use crate::pointer::c_string;

/// An input or an output. Later releases may add fields at the end.
#[repr(C)]
pub struct EyrieSpec {
    pub name: *const c_char,
    /// For people: "f32[batch, 10]".
    pub text: *const c_char,
    /// An `EyrieElement`.
    pub element: u32,
    /// False for a sequence or an optional. A function that has one cannot be called from C.
    pub is_tensor: bool,
    pub rank: usize,
    /// The size of each axis, outermost first, or -1 where it varies.
    pub shape: *const i64,
    /// For each axis, NULL if its size is fixed, and otherwise "batch", say, or "past + new".
    pub symbols: *const *const c_char,
}

/// What a function takes and gives, in the order of a call. Later releases may add fields at the end.
#[repr(C)]
pub struct EyrieSignature {
    pub name: *const c_char,
    pub input_count: usize,
    pub inputs: *const *const EyrieSpec,
    pub output_count: usize,
    pub outputs: *const *const EyrieSpec,
}

/// A module's signatures, and all that they point to.
pub struct Signatures {
    pub all: Vec<EyrieSignature>,
    kept: Vec<Box<dyn Any>>,
}

// SAFETY: its pointers lead only into what it owns, which is plain data that never changes.
unsafe impl Send for Signatures {}
// SAFETY: as above.
unsafe impl Sync for Signatures {}

impl Signatures {
    pub fn new(functions: &[Signature]) -> Self {
        let mut this = Self { all: Vec::new(), kept: Vec::new() };
        for function in functions {
            let signature = EyrieSignature {
                name: this.text(function.name()),
                input_count: function.inputs().len(),
                inputs: this.specs(function.inputs()),
                output_count: function.outputs().len(),
                outputs: this.specs(function.outputs()),
            };
            this.all.push(signature);
        }
        this
    }

    fn specs(&mut self, specs: &[TensorSpec]) -> *const *const EyrieSpec {
        let pointers = specs.iter().map(|spec| self.spec(spec)).collect();
        self.keep(pointers)
    }

    fn spec(&mut self, spec: &TensorSpec) -> *const EyrieSpec {
        let axes = spec.shape().iter().map(|dim| match dim {
            Dim::Fixed(size) => (*size as i64, null()),
            Dim::Symbol(name) => (-1, self.text(name)),
            _ => (-1, self.text(&dim.to_string())),
        });
        let (shape, symbols) = axes.unzip();
        let spec = EyrieSpec {
            name: self.text(spec.name()),
            text: self.text(&spec.to_string()),
            element: spec.element_type().code().into(),
            is_tensor: !spec.is_sequence() && !spec.is_optional(),
            rank: spec.shape().len(),
            shape: self.keep(shape),
            symbols: self.keep(symbols),
        };
        self.keep(vec![spec])
    }

    fn text(&mut self, text: &str) -> *const c_char {
        self.keep(c_string(text).into_bytes_with_nul()).cast()
    }

    fn keep<T: 'static>(&mut self, values: Vec<T>) -> *const T {
        let start = values.as_ptr();
        self.kept.push(Box::new(values));
        start
    }
}
