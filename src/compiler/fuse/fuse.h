#pragma once

#include "ir/dialect.h"

namespace tempe::compiler {

/// Gathers the anchors into pipelines, each with its own copy of the element-wise operations that it reads:
///
///     p = contract(X, w)                      g = pipeline [rows] {
///     r = map(sub, p, y)          becomes       p = ...; r = ...; yield contract(transpose(X), r)
///     g = contract(transpose(X), r)           }
///
/// An anchor joins the pipeline with which it shares the largest array, as its reader or as its sibling. A
/// dimension of the pipeline survives if every member has a loop along it, and reads other members only at
/// its own position on it. The anchor stays out if the dimensions that survive cannot cut the work into tiles
/// that fit the cache, or if the pipeline would have to wait for itself.
void fuse(ir::ProgramOp program);

}  // namespace tempe::compiler
