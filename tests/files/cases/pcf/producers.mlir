// Producer fusion through a tied init.

// Only the first row is rewritten. The fill must survive in the other three.
func.func @fill_shows_through(%src: tensor<4x16xf32>) -> tensor<4x16xf32> {
  %c1 = arith.constant 1 : index
  %seven = arith.constant 7.0 : f32
  %e = tensor.empty() : tensor<4x16xf32>
  %f = linalg.fill ins(%seven : f32) outs(%e : tensor<4x16xf32>) -> tensor<4x16xf32>
  %r = pcf.loop scope(#pcf.sequential) count(%c1)
    execute(%ref = %f)[%i: index] : (!pcf.sref<4x16xf32, sync(#pcf.sequential)>) -> (tensor<4x16xf32>) {
    %old = pcf.read_slice %ref[%i, 0] [1, 16] [1, 1] : !pcf.sref<4x16xf32, sync(#pcf.sequential)> to tensor<1x16xf32>
    %row = tensor.extract_slice %src[%i, 0] [1, 16] [1, 1] : tensor<4x16xf32> to tensor<1x16xf32>
    %sum = linalg.add ins(%old, %row : tensor<1x16xf32>, tensor<1x16xf32>) outs(%old : tensor<1x16xf32>) -> tensor<1x16xf32>
    pcf.write_slice %sum into %ref[%i, 0] [1, 16] [1, 1] : tensor<1x16xf32> into !pcf.sref<4x16xf32, sync(#pcf.sequential)>
    pcf.return
  }
  return %r : tensor<4x16xf32>
}


// Fill, tiled product, then two consumers: everything fuses, and only the result is allocated.
func.func @fill_product_consumers(%a: tensor<64x32xf32> {bufferization.writable = false}, %b: tensor<32x48xf32> {bufferization.writable = false},
    %bias: tensor<64x48xf32> {bufferization.writable = false}) -> tensor<64x48xf32> {
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %zero = arith.constant 0.0 : f32
  %e = tensor.empty() : tensor<64x48xf32>
  %f = linalg.fill ins(%zero : f32) outs(%e : tensor<64x48xf32>) -> tensor<64x48xf32>
  %p = pcf.loop scope(#iree_codegen.workgroup_scope) count(%c4, %c3)
    execute(%ref = %f)[%i: index, %j: index] : (!pcf.sref<64x48xf32, sync(#iree_codegen.workgroup_scope)>) -> (tensor<64x48xf32>) {
    %y = affine.apply affine_map<(d) -> (d * 16)>(%i)
    %x = affine.apply affine_map<(d) -> (d * 16)>(%j)
    %l = tensor.extract_slice %a[%y, 0] [16, 32] [1, 1] : tensor<64x32xf32> to tensor<16x32xf32>
    %r = tensor.extract_slice %b[0, %x] [32, 16] [1, 1] : tensor<32x48xf32> to tensor<32x16xf32>
    %acc = pcf.read_slice %ref[%y, %x] [16, 16] [1, 1] : !pcf.sref<64x48xf32, sync(#iree_codegen.workgroup_scope)> to tensor<16x16xf32>
    %t = linalg.matmul ins(%l, %r : tensor<16x32xf32>, tensor<32x16xf32>) outs(%acc : tensor<16x16xf32>) -> tensor<16x16xf32>
    pcf.write_slice %t into %ref[%y, %x] [16, 16] [1, 1] : tensor<16x16xf32> into !pcf.sref<64x48xf32, sync(#iree_codegen.workgroup_scope)>
    pcf.return
  }
  %e1 = tensor.empty() : tensor<64x48xf32>
  %s = linalg.add ins(%p, %bias : tensor<64x48xf32>, tensor<64x48xf32>) outs(%e1 : tensor<64x48xf32>) -> tensor<64x48xf32>
  %e2 = tensor.empty() : tensor<64x48xf32>
  %q = linalg.mul ins(%s, %s : tensor<64x48xf32>, tensor<64x48xf32>) outs(%e2 : tensor<64x48xf32>) -> tensor<64x48xf32>
  return %q : tensor<64x48xf32>
}
