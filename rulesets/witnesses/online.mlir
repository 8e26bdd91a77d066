// Threads share the blocks, or one thread carries the sums through them. Whole blocks are masked.
// OPT: --target ../tiny_caches.json --fast-math --objective memory
// HAS tensor: -3.4028235e+38
// NATIVE
// OPT: --target ../tiny_caches.json --fast-math --objective memory --threads 1
// HAS tensor: iter_args
// NATIVE
// OPT: --target ../tiny_caches.json --fast-math --objective memory --without online
// NOT tensor: -3.4028235e+38
// OPT: --target ../tiny_caches.json --objective memory
// NOT tensor: -3.4028235e+38
func.func @masked(%q: tensor<2x4xf32>, %k: tensor<4x200xf32>, %v: tensor<200x4xf32>) -> tensor<2x4xf32> {
  %none = arith.constant dense<0.0> : tensor<2x200xf32>
  %qk = linalg.matmul ins(%q, %k : tensor<2x4xf32>, tensor<4x200xf32>) outs(%none : tensor<2x200xf32>) -> tensor<2x200xf32>
  %masked = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]} ins(%qk : tensor<2x200xf32>) outs(%none : tensor<2x200xf32>) {
  ^bb0(%a: f32, %o: f32):
    %j = linalg.index 1 : index
    %first = arith.constant 70 : index
    %seen = arith.cmpi uge, %j, %first : index
    %hidden = arith.constant 0xFF800000 : f32
    %r = arith.select %seen, %a, %hidden : f32
    linalg.yield %r : f32
  } -> tensor<2x200xf32>
  %lowest = arith.constant dense<0xFF800000> : tensor<2xf32>
  %top = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%masked : tensor<2x200xf32>) outs(%lowest : tensor<2xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.maximumf %a, %o : f32
    linalg.yield %r : f32
  } -> tensor<2xf32>
  %scores = tensor.empty() : tensor<2x200xf32>
  %e = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]} ins(%masked, %top : tensor<2x200xf32>, tensor<2xf32>) outs(%scores : tensor<2x200xf32>) {
  ^bb0(%a: f32, %b: f32, %o: f32):
    %d = arith.subf %a, %b : f32
    %r = math.exp %d : f32
    linalg.yield %r : f32
  } -> tensor<2x200xf32>
  %zeros = arith.constant dense<0.0> : tensor<2xf32>
  %total = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%e : tensor<2x200xf32>) outs(%zeros : tensor<2xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.addf %o, %a : f32
    linalg.yield %r : f32
  } -> tensor<2xf32>
  %p = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]} ins(%e, %total : tensor<2x200xf32>, tensor<2xf32>) outs(%scores : tensor<2x200xf32>) {
  ^bb0(%a: f32, %b: f32, %o: f32):
    %r = arith.divf %a, %b : f32
    linalg.yield %r : f32
  } -> tensor<2x200xf32>
  %start = arith.constant dense<0.0> : tensor<2x4xf32>
  %out = linalg.matmul ins(%p, %v : tensor<2x200xf32>, tensor<200x4xf32>) outs(%start : tensor<2x4xf32>) -> tensor<2x4xf32>
  return %out : tensor<2x4xf32>
}

// -----

// All is masked, which gives NaN.
// OPT: --target ../tiny_caches.json --fast-math --objective memory
// HAS tensor: -3.4028235e+38
func.func @hidden(%q: tensor<2x4xf32>, %k: tensor<4x200xf32>, %v: tensor<200x4xf32>) -> tensor<2x4xf32> {
  %none = arith.constant dense<0.0> : tensor<2x200xf32>
  %qk = linalg.matmul ins(%q, %k : tensor<2x4xf32>, tensor<4x200xf32>) outs(%none : tensor<2x200xf32>) -> tensor<2x200xf32>
  %masked = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]} ins(%qk : tensor<2x200xf32>) outs(%none : tensor<2x200xf32>) {
  ^bb0(%a: f32, %o: f32):
    %j = linalg.index 1 : index
    %first = arith.constant 200 : index
    %seen = arith.cmpi uge, %j, %first : index
    %hidden = arith.constant 0xFF800000 : f32
    %r = arith.select %seen, %a, %hidden : f32
    linalg.yield %r : f32
  } -> tensor<2x200xf32>
  %lowest = arith.constant dense<0xFF800000> : tensor<2xf32>
  %top = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%masked : tensor<2x200xf32>) outs(%lowest : tensor<2xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.maximumf %a, %o : f32
    linalg.yield %r : f32
  } -> tensor<2xf32>
  %scores = tensor.empty() : tensor<2x200xf32>
  %e = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]} ins(%masked, %top : tensor<2x200xf32>, tensor<2xf32>) outs(%scores : tensor<2x200xf32>) {
  ^bb0(%a: f32, %b: f32, %o: f32):
    %d = arith.subf %a, %b : f32
    %r = math.exp %d : f32
    linalg.yield %r : f32
  } -> tensor<2x200xf32>
  %zeros = arith.constant dense<0.0> : tensor<2xf32>
  %total = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%e : tensor<2x200xf32>) outs(%zeros : tensor<2xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.addf %o, %a : f32
    linalg.yield %r : f32
  } -> tensor<2xf32>
  %p = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]} ins(%e, %total : tensor<2x200xf32>, tensor<2xf32>) outs(%scores : tensor<2x200xf32>) {
  ^bb0(%a: f32, %b: f32, %o: f32):
    %r = arith.divf %a, %b : f32
    linalg.yield %r : f32
  } -> tensor<2x200xf32>
  %start = arith.constant dense<0.0> : tensor<2x4xf32>
  %out = linalg.matmul ins(%p, %v : tensor<2x200xf32>, tensor<200x4xf32>) outs(%start : tensor<2x4xf32>) -> tensor<2x4xf32>
  return %out : tensor<2x4xf32>
}

// -----

// OPT: --target ../tiny_caches.json --fast-math --objective memory
// HAS tensor: -3.4028235e+38
func.func @capped(%q: tensor<2x4xf32>, %k: tensor<4x200xf32>, %v: tensor<200x4xf32>) -> tensor<2x4xf32> {
  %none = arith.constant dense<0.0> : tensor<2x200xf32>
  %qk = linalg.matmul ins(%q, %k : tensor<2x4xf32>, tensor<4x200xf32>) outs(%none : tensor<2x200xf32>) -> tensor<2x200xf32>
  %capped = math.tanh %qk : tensor<2x200xf32>
  %p = linalg.softmax dimension(1) ins(%capped : tensor<2x200xf32>) outs(%none : tensor<2x200xf32>) -> tensor<2x200xf32>
  %start = arith.constant dense<1.0> : tensor<2x4xf32>
  %out = linalg.generic {indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>],
      iterator_types = ["parallel", "parallel", "reduction"]} ins(%p, %v : tensor<2x200xf32>, tensor<200x4xf32>) outs(%start : tensor<2x4xf32>) {
  ^bb0(%a: f32, %b: f32, %o: f32):
    %m = arith.mulf %b, %a : f32
    %r = arith.addf %o, %m : f32
    linalg.yield %r : f32
  } -> tensor<2x4xf32>
  return %out : tensor<2x4xf32>
}

// -----

// OPT: --target ../tiny_caches.json --fast-math
// HAS tensor: -3.4028235e+38
// OPT: --target ../tiny_caches.json --fast-math --threads 1
func.func @log_sum_exp(%x: tensor<2x600xf32>) -> tensor<2xf32> {
  %lowest = arith.constant dense<0xFF800000> : tensor<2xf32>
  %top = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%x : tensor<2x600xf32>) outs(%lowest : tensor<2xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.maximumf %a, %o : f32
    linalg.yield %r : f32
  } -> tensor<2xf32>
  %scores = tensor.empty() : tensor<2x600xf32>
  %e = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]} ins(%x, %top : tensor<2x600xf32>, tensor<2xf32>) outs(%scores : tensor<2x600xf32>) {
  ^bb0(%a: f32, %b: f32, %o: f32):
    %d = arith.subf %a, %b : f32
    %r = math.exp %d : f32
    linalg.yield %r : f32
  } -> tensor<2x600xf32>
  %zeros = arith.constant dense<0.0> : tensor<2xf32>
  %total = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%e : tensor<2x600xf32>) outs(%zeros : tensor<2xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.addf %o, %a : f32
    linalg.yield %r : f32
  } -> tensor<2xf32>
  %out = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
      iterator_types = ["parallel"]} ins(%total, %top : tensor<2xf32>, tensor<2xf32>) outs(%zeros : tensor<2xf32>) {
  ^bb0(%a: f32, %b: f32, %o: f32):
    %l = math.log %a : f32
    %r = arith.addf %l, %b : f32
    linalg.yield %r : f32
  } -> tensor<2xf32>
  return %out : tensor<2xf32>
}

// -----

// Each tile of rows has its own loop.
// OPT: --target ../tiny_caches.json --fast-math
func.func @rows(%x: tensor<4x140xf32>) -> tensor<4xf32> {
  %lowest = arith.constant dense<0xFF800000> : tensor<4xf32>
  %top = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%x : tensor<4x140xf32>) outs(%lowest : tensor<4xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.maximumf %a, %o : f32
    linalg.yield %r : f32
  } -> tensor<4xf32>
  %scores = tensor.empty() : tensor<4x140xf32>
  %e = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]} ins(%x, %top : tensor<4x140xf32>, tensor<4xf32>) outs(%scores : tensor<4x140xf32>) {
  ^bb0(%a: f32, %b: f32, %o: f32):
    %d = arith.subf %a, %b : f32
    %r = math.exp %d : f32
    linalg.yield %r : f32
  } -> tensor<4x140xf32>
  %zeros = arith.constant dense<0.0> : tensor<4xf32>
  %total = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%e : tensor<4x140xf32>) outs(%zeros : tensor<4xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.addf %o, %a : f32
    linalg.yield %r : f32
  } -> tensor<4xf32>
  %out = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
      iterator_types = ["parallel"]} ins(%total, %top : tensor<4xf32>, tensor<4xf32>) outs(%zeros : tensor<4xf32>) {
  ^bb0(%a: f32, %b: f32, %o: f32):
    %l = math.log %a : f32
    %r = arith.addf %l, %b : f32
    linalg.yield %r : f32
  } -> tensor<4xf32>
  return %out : tensor<4xf32>
}

// -----

// OPT: --target ../tiny_caches.json --fast-math
// HAS tensor: arith.sitofp
// NATIVE
// OPT: --target ../tiny_caches.json --fast-math --threads 1
func.func @variance(%x: tensor<2x600xf32>) -> tensor<2xf32> {
  %zeros = arith.constant dense<0.0> : tensor<2xf32>
  %total = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%x : tensor<2x600xf32>) outs(%zeros : tensor<2xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.addf %o, %a : f32
    linalg.yield %r : f32
  } -> tensor<2xf32>
  %count = arith.constant dense<600.0> : tensor<2xf32>
  %mean = arith.divf %total, %count : tensor<2xf32>
  %squares = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%x, %mean : tensor<2x600xf32>, tensor<2xf32>) outs(%zeros : tensor<2xf32>) {
  ^bb0(%a: f32, %b: f32, %o: f32):
    %d = arith.subf %a, %b : f32
    %m = arith.mulf %d, %d : f32
    %r = arith.addf %o, %m : f32
    linalg.yield %r : f32
  } -> tensor<2xf32>
  return %squares : tensor<2xf32>
}

// -----

// The two differ at a NaN, so each is carried on its own.
// OPT: --target ../tiny_caches.json --fast-math --objective memory --threads 1
// HAS tensor: iter_args
func.func @two_maxima(%q: tensor<2x4xf32>, %k: tensor<4x600xf32>) -> (tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) {
  %none = arith.constant dense<0.0> : tensor<2x600xf32>
  %x = linalg.matmul ins(%q, %k : tensor<2x4xf32>, tensor<4x600xf32>) outs(%none : tensor<2x600xf32>) -> tensor<2x600xf32>
  %lowest = arith.constant dense<0xFF800000> : tensor<2xf32>
  %zeros = arith.constant dense<0.0> : tensor<2xf32>
  %top1 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%x : tensor<2x600xf32>) outs(%lowest : tensor<2xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.maximumf %o, %a : f32
    linalg.yield %r : f32
  } -> tensor<2xf32>
  %sum1 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%x, %top1 : tensor<2x600xf32>, tensor<2xf32>) outs(%zeros : tensor<2xf32>) {
  ^bb0(%a: f32, %m: f32, %o: f32):
    %d = arith.subf %a, %m : f32
    %e = math.exp %d : f32
    %r = arith.addf %o, %e : f32
    linalg.yield %r : f32
  } -> tensor<2xf32>
  %top2 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%x : tensor<2x600xf32>) outs(%lowest : tensor<2xf32>) {
  ^bb0(%a: f32, %o: f32):
    %r = arith.maxnumf %o, %a : f32
    linalg.yield %r : f32
  } -> tensor<2xf32>
  %sum2 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%x, %top2 : tensor<2x600xf32>, tensor<2xf32>) outs(%zeros : tensor<2xf32>) {
  ^bb0(%a: f32, %m: f32, %o: f32):
    %d = arith.subf %a, %m : f32
    %e = math.exp %d : f32
    %r = arith.addf %o, %e : f32
    linalg.yield %r : f32
  } -> tensor<2xf32>
  return %top1, %sum1, %top2, %sum2 : tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>
}
