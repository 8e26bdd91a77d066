// A kernel in another's body is lowered too, and each has its own indices.
// RETURNS: [3, 4]
// NOT: linalg.
// NATIVE
func.func @sums_of_indices() -> tensor<2xindex> {
  %rows = tensor.empty() : tensor<2xindex>
  %columns = tensor.empty() : tensor<3xindex>
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%rows : tensor<2xindex>) {
  ^bb0(%unused: index):
    %i = linalg.index 0 : index
    %first = tensor.from_elements %i : tensor<index>
    %sum = linalg.generic {indexing_maps = [affine_map<(j) -> (j)>, affine_map<(j) -> ()>], iterator_types = ["reduction"]}
        ins(%columns : tensor<3xindex>) outs(%first : tensor<index>) {
    ^bb0(%also_unused: index, %so_far: index):
      %j = linalg.index 0 : index
      %next = arith.addi %so_far, %j : index
      linalg.yield %next : index
    } -> tensor<index>
    %element = tensor.extract %sum[] : tensor<index>
    linalg.yield %element : index
  } -> tensor<2xindex>
  return %r : tensor<2xindex>
}
