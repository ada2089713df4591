!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%model: !op {transform.readonly}) {
    %divide = transform.structured.match ops{["stablehlo.divide"]} in %model : (!op) -> !op
    %rest = transform.structured.match
        ops{["stablehlo.reduce", "stablehlo.subtract", "stablehlo.exponential"]}
        in %model : (!op) -> !op
    %start = transform.iree.wrap_in_dispatch_region %divide : (!op) -> !op
    %region = transform.iree.move_preceding_op_into_dispatch_region %rest into %start
        : (!op, !op) -> !op
    %dispatch = transform.iree.region_to_workgroups %region : (!op) -> !op
    transform.eyrie.configure %dispatch {tile_sizes = [4]} : !op
    transform.yield
  }
}
