//! MLIR's types.

use std::fmt;
use std::sync::Arc;

use eyrie_types::ElementType;

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    /// A signless integer is the signed type of its width.
    Scalar(ElementType),
    Index,
    /// With the type of each part.
    Complex(ElementType),
    Quantized(Arc<Quantization>),
    /// A ranked tensor, or a vector.
    Tensor(Arc<TensorType>),
    Tuple(Arc<[Type]>),
    Function(Arc<FunctionType>),
    /// Any other, as it was written: `i7`, `tensor<*xf32>`, `!stablehlo.token`.
    Other(Arc<str>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct TensorType {
    /// `None` is `?`.
    pub shape: Vec<Option<usize>>,
    pub element: Type,
    /// As it was written.
    pub encoding: Option<Arc<str>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FunctionType {
    pub inputs: Vec<Type>,
    pub results: Vec<Type>,
}

/// `!quant.uniform`: an integer `q` stands for `(q - zero_point) * scale`.
#[derive(Clone, Debug, PartialEq)]
pub struct Quantization {
    pub storage: ElementType,
    pub expressed: ElementType,
    /// The least and the greatest stored value.
    pub range: (i64, i64),
    /// The axis with a scale and a zero point for each position. Without it there is one of each.
    pub axis: Option<usize>,
    pub scales: Vec<f64>,
    pub zero_points: Vec<i64>,
}

impl Type {
    pub fn tensor(shape: Vec<Option<usize>>, element: Type) -> Type {
        Type::Tensor(Arc::new(TensorType { shape, element, encoding: None }))
    }

    pub fn is_tensor(&self) -> bool {
        matches!(self, Type::Tensor(_))
    }

    /// A tensor's element type. Any other type is its own.
    pub fn element(&self) -> &Type {
        match self {
            Type::Tensor(tensor) => &tensor.element,
            _ => self,
        }
    }

    /// The same shape, if this is a tensor, with other elements.
    pub fn with_element(&self, element: Type) -> Type {
        if self.is_tensor() { Type::tensor(self.shape().to_vec(), element) } else { element }
    }

    /// A tensor's shape. That of any other type is empty.
    pub fn shape(&self) -> &[Option<usize>] {
        match self {
            Type::Tensor(tensor) => &tensor.shape,
            _ => &[],
        }
    }

    pub fn static_shape(&self) -> Option<Vec<usize>> {
        self.shape().iter().copied().collect()
    }

    pub fn is_complex(&self) -> bool {
        matches!(self.element(), Type::Complex(_))
    }

    pub fn quantization(&self) -> Option<&Quantization> {
        match self.element() {
            Type::Quantized(quantization) => Some(quantization),
            _ => None,
        }
    }

    /// What each element, or each part of a complex one, is stored as.
    pub fn storage(&self) -> Option<ElementType> {
        match self.element() {
            Type::Scalar(ty) | Type::Complex(ty) => Some(*ty),
            Type::Index => Some(ElementType::I64),
            Type::Quantized(quantization) => Some(quantization.storage),
            _ => None,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |types: &[Type]| Vec::from_iter(types.iter().map(Type::to_string)).join(", ");
        match self {
            Type::Scalar(ty) => write!(f, "{ty}"),
            Type::Index => f.write_str("index"),
            Type::Complex(ty) => write!(f, "complex<{ty}>"),
            Type::Quantized(q) => write!(f, "!quant.uniform<{}:{}, …>", q.storage, q.expressed),
            Type::Tensor(tensor) => {
                f.write_str("tensor<")?;
                for size in &tensor.shape {
                    match size {
                        Some(size) => write!(f, "{size}x")?,
                        None => f.write_str("?x")?,
                    }
                }
                write!(f, "{}>", tensor.element)
            }
            Type::Tuple(types) => write!(f, "tuple<{}>", list(types)),
            Type::Function(ty) => write!(f, "({}) -> ({})", list(&ty.inputs), list(&ty.results)),
            Type::Other(text) => f.write_str(text),
        }
    }
}
