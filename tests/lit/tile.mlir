// RUN: tempe-opt anchor fuse tile < %s | FileCheck %s

// Rows are cut, and short rows stay whole.
// CHECK: tempe.pipeline [1048576] tile [1024] block [8192]
tempe.program {
^bb0(%x: tensor<1048576x8xf64>):
  %r = tempe.map "neg" %x : (tensor<1048576x8xf64>) -> tensor<1048576x8xf64>
  tempe.yield %r : tensor<1048576x8xf64>
}
// -----
// With few rows, the long axis is cut instead.
// CHECK: tempe.pipeline [1048576] tile [2688]
// CHECK-NEXT: {loops = array<i32: 1>}
tempe.program {
^bb0(%x: tensor<3x1048576xf64>):
  %r = tempe.reduce "sum" %x over [0] : tensor<3x1048576xf64> -> tensor<1048576xf64>
  tempe.yield %r : tensor<1048576xf64>
}
// -----
// A transposition goes square by square.
// CHECK: tempe.pipeline [4096, 4096] tile [128, 128]
tempe.program {
^bb0(%x: tensor<4096x4096xf64>):
  %t = tempe.view %x affine_map<(i, j) -> (j, i)> : tensor<4096x4096xf64> -> tensor<4096x4096xf64>
  %r = tempe.map "copy" %t : (tensor<4096x4096xf64>) -> tensor<4096x4096xf64>
  tempe.yield %r : tensor<4096x4096xf64>
}
// -----
// Each block of a long product needs its own 8 MiB result, so there are only eight.
// CHECK: tempe.pipeline [786432] tile [768] block [98304]
tempe.program {
^bb0(%x: tensor<786432x1024xf64>):
  %t = tempe.view %x affine_map<(i, j) -> (j, i)> : tensor<786432x1024xf64> -> tensor<1024x786432xf64>
  %r = tempe.contract %t, %x : (tensor<1024x786432xf64>, tensor<786432x1024xf64>) -> tensor<1024x1024xf64>
  tempe.yield %r : tensor<1024x1024xf64>
}
// -----
// Small work is not cut at all.
// CHECK: tempe.pipeline [] tile [] block []
tempe.program {
^bb0(%x: tensor<100x8xf64>):
  %r = tempe.map "neg" %x : (tensor<100x8xf64>) -> tensor<100x8xf64>
  tempe.yield %r : tensor<100x8xf64>
}
