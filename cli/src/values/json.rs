//! Results as JSON.

use eyrie_runtime::Value;
use eyrie_types::{ElementType, Literal, Tensor, TensorExt};
use serde_json::{Value as Json, json};

/// A tensor is an object, a sequence a list of them, and nothing `null`.
pub fn of(value: &Value, with_elements: bool) -> Json {
    let tensor = |tensor: &Tensor| {
        let mut facts = json!({ "type": tensor.element_type().name(), "shape": tensor.shape() });
        if with_elements {
            facts["elements"] = tensor.to_parts().literals().map(element).collect();
        }
        facts
    };
    match value {
        Value::Tensor(only) => tensor(only),
        Value::Sequence(tensors) => tensors.iter().map(tensor).collect(),
        _ => Json::Null,
    }
}

/// JSON has no number for NaN or an infinity, so those are strings.
fn element(literal: Literal) -> Json {
    match literal.ty() {
        ElementType::Bool => (literal.to_int() != 0).into(),
        ElementType::U64 => literal.bits().into(),
        ty if !ty.is_float() => (literal.to_int() as i64).into(),
        _ if literal.to_f64().is_finite() => literal.to_f64().into(),
        _ => literal.to_f64().to_string().into(),
    }
}
