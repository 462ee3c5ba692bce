// RUN: tempe-opt simplify < %s | FileCheck %s

// Views compose, and one that changes nothing goes.
// CHECK-LABEL: tempe.program
// CHECK:      %[[V:.*]] = tempe.view %arg0 affine_map<(d0) -> (d0 * 2 + 1, 3)>
// CHECK-NEXT: tempe.yield %[[V]], %arg0
tempe.program {
^bb0(%x: tensor<9x4xf64>):
  %t = tempe.view %x affine_map<(i, j) -> (j, i)> : tensor<9x4xf64> -> tensor<4x9xf64>
  %s = tempe.view %t affine_map<(i) -> (3, 2 * i + 1)> : tensor<4x9xf64> -> tensor<4xf64>
  %b = tempe.view %t affine_map<(i, j) -> (j, i)> : tensor<4x9xf64> -> tensor<9x4xf64>
  tempe.yield %s, %b : tensor<4xf64>, tensor<9x4xf64>
}
// -----
// Equal work is done once, and unused work not at all. x - x stays, since x may be infinite.
// CHECK-LABEL: tempe.program
// CHECK:      %[[E:.*]] = tempe.map "exp"
// CHECK-NEXT: tempe.map "sub" %[[E]], %[[E]]
// CHECK-NEXT: tempe.yield
tempe.program {
^bb0(%x: tensor<9xf64>):
  %a = tempe.map "exp" %x : (tensor<9xf64>) -> tensor<9xf64>
  %b = tempe.map "exp" %x : (tensor<9xf64>) -> tensor<9xf64>
  %c = tempe.map "log" %x : (tensor<9xf64>) -> tensor<9xf64>
  %d = tempe.map "sub" %a, %b : (tensor<9xf64>, tensor<9xf64>) -> tensor<9xf64>
  tempe.yield %d : tensor<9xf64>
}
// -----
// A map runs before a broadcast, and in the order in which its operand lies. A copy keeps its own order.
// CHECK-LABEL: tempe.program
// CHECK-DAG: tempe.map "exp" %arg0 : (tensor<4xf64>) -> tensor<4xf64>
// CHECK-DAG: tempe.map "log" %arg1 : (tensor<9x4xf64>) -> tensor<9x4xf64>
// CHECK-DAG: tempe.map "copy" %{{.*}} : (tensor<4x9xf64>) -> tensor<4x9xf64>
tempe.program {
^bb0(%x: tensor<4xf64>, %y: tensor<9x4xf64>):
  %b = tempe.view %x affine_map<(i, j) -> (j)> : tensor<4xf64> -> tensor<9x4xf64>
  %e = tempe.map "exp" %b : (tensor<9x4xf64>) -> tensor<9x4xf64>
  %t = tempe.view %y affine_map<(i, j) -> (j, i)> : tensor<9x4xf64> -> tensor<4x9xf64>
  %l = tempe.map "log" %t : (tensor<4x9xf64>) -> tensor<4x9xf64>
  %c = tempe.map "copy" %t : (tensor<4x9xf64>) -> tensor<4x9xf64>
  tempe.yield %e, %l, %c : tensor<9x4xf64>, tensor<4x9xf64>, tensor<4x9xf64>
}
// -----
// CHECK-LABEL: tempe.program
// CHECK:      tempe.concat %arg0, %arg0, %arg0 along 0
// CHECK-NEXT: tempe.concat %{{.*}} along 1
tempe.program {
^bb0(%x: tensor<2x2xf64>):
  %a = tempe.concat %x, %x along 0 : (tensor<2x2xf64>, tensor<2x2xf64>) -> tensor<4x2xf64>
  %b = tempe.concat %a, %x along 0 : (tensor<4x2xf64>, tensor<2x2xf64>) -> tensor<6x2xf64>
  %c = tempe.concat %b, %b along 1 : (tensor<6x2xf64>, tensor<6x2xf64>) -> tensor<6x4xf64>
  tempe.yield %c : tensor<6x4xf64>
}
// -----
// A reshape moves to the input where that is free, and stays where the input has gaps.
// CHECK-LABEL: tempe.program
// CHECK-DAG: tempe.map "exp" %{{.*}} : (tensor<36xf64>)
// CHECK-DAG: tempe.map "log" %arg1 : (tensor<9x4xf64>)
tempe.program attributes {strides = [array<i64: 4, 1>, array<i64: 5, 1>]} {
^bb0(%x: tensor<9x4xf64>, %y: tensor<9x4xf64>):
  %e = tempe.map "exp" %x : (tensor<9x4xf64>) -> tensor<9x4xf64>
  %a = tempe.reshape %e : tensor<9x4xf64> -> tensor<36xf64>
  %l = tempe.map "log" %y : (tensor<9x4xf64>) -> tensor<9x4xf64>
  %b = tempe.reshape %l : tensor<9x4xf64> -> tensor<36xf64>
  tempe.yield %a, %b : tensor<36xf64>, tensor<36xf64>
}
// -----
// A small transposed right operand is packed; one that is in order is not.
// CHECK-LABEL: tempe.program
// CHECK:      %[[P:.*]] = tempe.map "copy"
// CHECK-NEXT: tempe.contract %arg0, %[[P]]
// CHECK-NEXT: tempe.contract %arg0, %arg1
tempe.program {
^bb0(%x: tensor<900x8xf64>, %w: tensor<8x8xf64>):
  %t = tempe.view %w affine_map<(i, j) -> (j, i)> : tensor<8x8xf64> -> tensor<8x8xf64>
  %a = tempe.contract %x, %t : (tensor<900x8xf64>, tensor<8x8xf64>) -> tensor<900x8xf64>
  %b = tempe.contract %x, %w : (tensor<900x8xf64>, tensor<8x8xf64>) -> tensor<900x8xf64>
  tempe.yield %a, %b : tensor<900x8xf64>, tensor<900x8xf64>
}
// -----
// A few rows of a lazy value are computed from those rows alone. Many are taken from the stored value.
// CHECK-LABEL: tempe.program
// CHECK-DAG: tempe.map "exp" %{{.*}} : (tensor<3x8xf64>)
// CHECK-DAG: tempe.map "log" %arg0 : (tensor<900x8xf64>)
tempe.program {
^bb0(%x: tensor<900x8xf64>, %few: tensor<3xsi64>, %many: tensor<800xsi64>):
  %e = tempe.map "exp" %x : (tensor<900x8xf64>) -> tensor<900x8xf64>
  %a = tempe.gather %e[%few] : (tensor<900x8xf64>, tensor<3xsi64>) -> tensor<3x8xf64>
  %l = tempe.map "log" %x : (tensor<900x8xf64>) -> tensor<900x8xf64>
  %b = tempe.gather %l[%many] : (tensor<900x8xf64>, tensor<800xsi64>) -> tensor<800x8xf64>
  tempe.yield %a, %b : tensor<3x8xf64>, tensor<800x8xf64>
}
