// RUN: tempe-opt anchor < %s | FileCheck %s

// A value with two readers is inlined in both. One that is broadcast is computed once.
// CHECK-LABEL: tempe.program
// CHECK: tempe.map "exp" %arg0 :
// CHECK: tempe.reduce "sum" {{.*}} {anchor}
// CHECK: tempe.map "sqrt" {{.*}} {anchor}
// CHECK: tempe.map "div" {{.*}} {anchor}
tempe.program {
^bb0(%x: tensor<900x8xf64>):
  %e = tempe.map "exp" %x : (tensor<900x8xf64>) -> tensor<900x8xf64>
  %s = tempe.reduce "sum" %e over [0] : tensor<900x8xf64> -> tensor<8xf64>
  %q = tempe.map "sqrt" %s : (tensor<8xf64>) -> tensor<8xf64>
  %b = tempe.view %q affine_map<(i, j) -> (j)> : tensor<8xf64> -> tensor<900x8xf64>
  %r = tempe.map "div" %e, %b : (tensor<900x8xf64>, tensor<900x8xf64>) -> tensor<900x8xf64>
  tempe.yield %r : tensor<900x8xf64>
}
// -----
// Overlapping slices would compute a value twice. A short slice computes only itself.
// CHECK-LABEL: tempe.program
// CHECK: tempe.map "exp" %arg0 {anchor}
// CHECK: tempe.map "log" %arg0 :
// CHECK: tempe.view {{.*}} {anchor} : tensor<900xf64> -> tensor<3xf64>
tempe.program {
^bb0(%x: tensor<900xf64>):
  %e = tempe.map "exp" %x : (tensor<900xf64>) -> tensor<900xf64>
  %a = tempe.view %e affine_map<(i) -> (i)> : tensor<900xf64> -> tensor<899xf64>
  %b = tempe.view %e affine_map<(i) -> (i + 1)> : tensor<900xf64> -> tensor<899xf64>
  %d = tempe.map "sub" %b, %a : (tensor<899xf64>, tensor<899xf64>) -> tensor<899xf64>
  %l = tempe.map "log" %x : (tensor<900xf64>) -> tensor<900xf64>
  %h = tempe.view %l affine_map<(i) -> (i)> : tensor<900xf64> -> tensor<3xf64>
  tempe.yield %d, %h : tensor<899xf64>, tensor<3xf64>
}
// -----
// One cheap step is taken again in each of two slices, but not one that reads two arrays.
// CHECK-LABEL: tempe.program
// CHECK: tempe.map "neg" %arg0 :
// CHECK: tempe.map "add" %arg0, %arg1 {anchor}
tempe.program {
^bb0(%x: tensor<900xf64>, %y: tensor<900xf64>):
  %n = tempe.map "neg" %x : (tensor<900xf64>) -> tensor<900xf64>
  %s = tempe.map "add" %x, %y : (tensor<900xf64>, tensor<900xf64>) -> tensor<900xf64>
  %a = tempe.view %n affine_map<(i) -> (i)> : tensor<900xf64> -> tensor<899xf64>
  %b = tempe.view %n affine_map<(i) -> (i + 1)> : tensor<900xf64> -> tensor<899xf64>
  %c = tempe.view %s affine_map<(i) -> (i)> : tensor<900xf64> -> tensor<899xf64>
  %d = tempe.view %s affine_map<(i) -> (i + 1)> : tensor<900xf64> -> tensor<899xf64>
  %p = tempe.map "mul" %a, %b : (tensor<899xf64>, tensor<899xf64>) -> tensor<899xf64>
  %q = tempe.map "mul" %c, %d : (tensor<899xf64>, tensor<899xf64>) -> tensor<899xf64>
  tempe.yield %p, %q : tensor<899xf64>, tensor<899xf64>
}
// -----
// A product's small operand is made once, and its large one tile by tile.
// CHECK-LABEL: tempe.program
// CHECK: tempe.map "exp" %arg0 :
// CHECK: tempe.map "log" %arg1 {anchor}
tempe.program {
^bb0(%x: tensor<900x8xf64>, %w: tensor<8x8xf64>):
  %e = tempe.map "exp" %x : (tensor<900x8xf64>) -> tensor<900x8xf64>
  %l = tempe.map "log" %w : (tensor<8x8xf64>) -> tensor<8x8xf64>
  %p = tempe.contract %e, %l : (tensor<900x8xf64>, tensor<8x8xf64>) -> tensor<900x8xf64>
  tempe.yield %p : tensor<900x8xf64>
}
// -----
// A reshape of a transposed array needs a copy. A gather needs its source in memory, but not its indices.
// CHECK-LABEL: tempe.program
// CHECK:      %[[C:.*]] = tempe.map "copy" {{.*}} {anchor}
// CHECK-NEXT: tempe.reshape %[[C]]
// CHECK:      tempe.map "exp" {{.*}} {anchor}
// CHECK:      tempe.iota :
tempe.program {
^bb0(%x: tensor<9x4xf64>):
  %t = tempe.view %x affine_map<(i, j) -> (j, i)> : tensor<9x4xf64> -> tensor<4x9xf64>
  %f = tempe.reshape %t : tensor<4x9xf64> -> tensor<36xf64>
  %e = tempe.map "exp" %f : (tensor<36xf64>) -> tensor<36xf64>
  %i = tempe.iota : tensor<5xsi64>
  %g = tempe.gather %e[%i] : (tensor<36xf64>, tensor<5xsi64>) -> tensor<5xf64>
  tempe.yield %g : tensor<5xf64>
}
// -----
// A result that only splits an axis is a view of what is stored.
// CHECK-LABEL: tempe.program
// CHECK: tempe.concat {{.*}} {anchor}
// CHECK-NOT: anchor
tempe.program {
^bb0(%x: tensor<18xf64>):
  %c = tempe.concat %x, %x along 0 : (tensor<18xf64>, tensor<18xf64>) -> tensor<36xf64>
  %r = tempe.view %c affine_map<(i, j) -> (4 * i + j)> : tensor<36xf64> -> tensor<9x4xf64>
  tempe.yield %r : tensor<9x4xf64>
}
// -----
// A repeated value is compared with a number where it is used. Any other repeated comparison is made once.
// CHECK-LABEL: tempe.program
// CHECK: tempe.map "exp" %arg1 {anchor}
// CHECK: tempe.map "ne" %{{[0-9]+}}, %{{[0-9]+}} :
// CHECK: tempe.map "lt" {{.*}} {anchor}
tempe.program {
^bb0(%x: tensor<9x800xf64>, %v: tensor<800xf64>, %zero: tensor<f64>):
  %w = tempe.map "exp" %v : (tensor<800xf64>) -> tensor<800xf64>
  %z = tempe.view %zero affine_map<(i) -> ()> : tensor<f64> -> tensor<800xf64>
  %n = tempe.map "ne" %w, %z : (tensor<800xf64>, tensor<800xf64>) -> tensor<800xi1>
  %l = tempe.map "lt" %v, %z : (tensor<800xf64>, tensor<800xf64>) -> tensor<800xi1>
  %ws = tempe.view %w affine_map<(i, j) -> (j)> : tensor<800xf64> -> tensor<9x800xf64>
  %ns = tempe.view %n affine_map<(i, j) -> (j)> : tensor<800xi1> -> tensor<9x800xi1>
  %ls = tempe.view %l affine_map<(i, j) -> (j)> : tensor<800xi1> -> tensor<9x800xi1>
  %a = tempe.map "select" %ns, %ws, %x : (tensor<9x800xi1>, tensor<9x800xf64>, tensor<9x800xf64>) -> tensor<9x800xf64>
  %b = tempe.map "select" %ls, %a, %x : (tensor<9x800xi1>, tensor<9x800xf64>, tensor<9x800xf64>) -> tensor<9x800xf64>
  tempe.yield %b : tensor<9x800xf64>
}
