//! The operations that a script may use, and how each is written.

use eyrie_mlir_text::Syntax;

const PLAIN: &str = "% <attrs> : <signature>";
const INTO: &str = "% into % <attrs> : <signature>";

pub fn of(name: &str) -> Option<Syntax> {
    if name == "builtin.module" {
        return Some(Syntax::Custom(|parser, op| parser.module(op)));
    }
    Some(Syntax::Format(match name.strip_prefix("transform.")? {
        "named_sequence" => return Some(Syntax::Custom(|parser, op| parser.function(op))),
        "sequence" => {
            "%: [? -> <results> ?] failures ( $failure_propagation_mode ) <attrs> <region>"
        }
        "include" => "$target failures ( $failure_propagation_mode ) ( %* ) <attrs> : <signature>",
        "foreach" => {
            "%* [? with_zip_shortest +with_zip_shortest ?] : <types> [? -> <results> ?] <region>
             <attrs>"
        }
        "yield" => "%:",
        "structured.match" => {
            "[? ops { $ops } ?] [? interface { $interface } ?] [? attributes $op_attrs ?]
             [? filter_result_type = $filter_result_type ?] in % <attrs> : <signature>"
        }
        "eyrie.match" => "[? names $names ?] [? locations $locations ?] in % <attrs> : <signature>",
        "select" => "$op_name in % <attrs> : <signature>",
        "merge_handles" => "[? deduplicate +deduplicate ?] %* <attrs> : <signature>",
        "get_producer_of_operand" => "% [ $operand_number ] <attrs> : <signature>",
        "get_consumers_of_result" => "% [ $result_number ] <attrs> : <signature>",
        "split_handle" | "get_parent_op" | "cast" => PLAIN,
        "print" => "[? % ?] <attrs> [? : <type> ?]",
        "debug.emit_remark_at" => "% , $message <attrs> : <type>",
        "apply_cse" | "apply_dce" => "to % <attrs> : <type>",
        "verify" | "eyrie.configure" => "% <attrs> : <type>",
        "iree.wrap_in_dispatch_region" | "iree.region_to_workgroups" => PLAIN,
        "iree.move_preceding_op_into_dispatch_region"
        | "iree.clone_preceding_op_into_dispatch_region"
        | "iree.move_succeeding_op_into_dispatch_region"
        | "iree.clone_succeeding_op_into_dispatch_region" => INTO,
        _ => return None,
    }))
}
