// RUN: not tempe-opt < %s | FileCheck %s

// CHECK: 'tempe.map' op has operands that do not match
tempe.program {
^bb0(%x: tensor<4xf64>, %y: tensor<4xf32>):
  %r = tempe.map "add" %x, %y : (tensor<4xf64>, tensor<4xf32>) -> tensor<4xf32>
  tempe.yield %r : tensor<4xf32>
}
// -----
// CHECK: 'tempe.map' op does not take this element type
tempe.program {
^bb0(%x: tensor<4xsi32>):
  %r = tempe.map "exp" %x : (tensor<4xsi32>) -> tensor<4xsi32>
  tempe.yield %r : tensor<4xsi32>
}
// -----
// CHECK: 'tempe.view' op reads outside its source
tempe.program {
^bb0(%x: tensor<4xf64>):
  %r = tempe.view %x affine_map<(i) -> (2 * i)> : tensor<4xf64> -> tensor<3xf64>
  tempe.yield %r : tensor<3xf64>
}
// -----
// CHECK: 'tempe.view' op has a map that is not linear
tempe.program {
^bb0(%x: tensor<4xf64>):
  %r = tempe.view %x affine_map<(i) -> (i mod 4)> : tensor<4xf64> -> tensor<8xf64>
  tempe.yield %r : tensor<8xf64>
}
// -----
// CHECK: 'tempe.reduce' op must give 'tensor<f64>'
tempe.program {
^bb0(%x: tensor<4xf32>):
  %r = tempe.reduce "sum" %x over [0] : tensor<4xf32> -> tensor<f32>
  tempe.yield %r : tensor<f32>
}
// -----
// CHECK: 'tempe.contract' op has operands that do not match
tempe.program {
^bb0(%x: tensor<4x3xf64>):
  %r = tempe.contract %x, %x : (tensor<4x3xf64>, tensor<4x3xf64>) -> tensor<4x3xf64>
  tempe.yield %r : tensor<4x3xf64>
}
