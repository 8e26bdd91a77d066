// Each workgroup takes a strip of columns, whose width depends on the sizes and on which strip it is.
func.func @strips(%sums: memref<?xf32>, %steps: memref<?x?xf32>) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %rows = memref.dim %steps, %zero : memref<?x?xf32>
  %columns = memref.dim %steps, %one : memref<?x?xf32>
  %start = arith.constant 0.0 : f32
  scf.for %column = %zero to %columns step %one {
    %sum = scf.for %row = %zero to %rows step %one iter_args(%so_far = %start) -> f32 {
      %integer = arith.index_cast %row : index to i32
      %term = arith.sitofp %integer : i32 to f32
      %next = arith.addf %so_far, %term : f32
      memref.store %next, %steps[%row, %column] : memref<?x?xf32>
      scf.yield %next : f32
    }
    memref.store %sum, %sums[%column] : memref<?xf32>
  }
  return
}

// A nest reads its argument backwards, through a view of that one's base buffer, and the triangle's rows differ in length.
func.func @triangle(%terms: memref<?x?x?xf32>, %sums: memref<?x?xf32>) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %n = memref.dim %sums, %zero : memref<?x?xf32>
  %last = arith.subi %n, %one : index
  scf.for %i = %zero to %n step %one {
    scf.for %j = %zero to %i step %one {
      scf.for %k = %zero to %n step %one {
        %back = arith.subi %last, %k : index
        %term = memref.load %terms[%i, %j, %back] : memref<?x?x?xf32>
        %so_far = memref.load %sums[%i, %j] : memref<?x?xf32>
        %next = arith.addf %so_far, %term : f32
        memref.store %next, %sums[%i, %j] : memref<?x?xf32>
      }
    }
  }
  return
}
