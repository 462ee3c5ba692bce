#include "prim/program.h"

#include "prim/primitive_key.h"

namespace tempe {

std::string Program::key() const {
  KeyWriter key;
  key.add(results, optimise, rewrites.size());
  for (const std::string& rewrite : rewrites) key.add(rewrite);
  for (const auto& [primitive, type, operands] : values) {
    add_primitive(key, primitive);
    key.add(type.type, type.shape, operands);
  }
  return key.take();
}

}  // namespace tempe
