#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/vector.h>

#include "base/error.h"
#include "bind.h"
#include "convert.h"
#include "lang/console.h"
#include "lang/daphne/builtins.h"
#include "lang/daphne/stores.h"
#include "lang/daphne/strings.h"
#include "lang/script.h"
#include "ops/dbdf.h"
#include "store/store.h"

namespace tempe::python {
namespace {

using lang::Script;
using lang::Value;

Value to_value(nb::handle object) {
  if (object.is_none()) return {};
  if (nb::isinstance<Value>(object)) return nb::cast<Value>(object);
  if (nb::isinstance<nb::str>(object)) return Value(nb::cast<std::string>(object));
  if (as_variable(object) != nullptr || is_bare_number(object)) return to_array(object);
  return to_value(nb::module_::import_("tempe._script").attr("to_value")(object));
}

std::vector<Value> to_values(nb::handle objects) {
  std::vector<Value> values;
  for (const nb::handle object : objects) values.push_back(to_value(object));
  return values;
}

Script::Named to_named(const nb::dict& objects) {
  Script::Named named;
  for (const auto [name, object] : objects) named.emplace(nb::cast<std::string>(name), to_value(object));
  return named;
}

nb::object from_value(const Value& value) {
  if (value.text() != nullptr) return decode(*value.text());
  if (value.is_nothing()) return nb::none();
  if (const auto* table = value.object<lang::Table>()) {
    return nb::module_::import_("tempe._frame").attr("Frame")(table->frame);
  }
  if (const auto* held = value.object<lang::daphne::StoreValue>())
    return nb::module_::import_("tempe.store").attr("Store")(held->store);
  nb::list items;
  if (const auto* list = value.object<lang::List>()) {
    for (const Value& item : list->items) items.append(from_value(item));
    return items;
  }
  if (const auto* strings = value.object<lang::Strings>()) {
    for (const std::string& word : *strings->words) items.append(decode(word));
    const nb::object words = nb::module_::import_("numpy").attr("array")(items, "O");
    return words.attr("take")(wrap(strings->codes));
  }
  return wrap(value.number() != nullptr ? Array(*value.number()) : *value.array());
}

void bind_value(nb::module_& module) {
  nb::class_<Value>(module, "ScriptValue")
      .def("__init__", [](Value* self, nb::handle object) { new (self) Value(to_value(object)); })
      .def_static("of_frame", [](const Frame& frame) { return lang::object_value(lang::Table(frame)); })
      .def_static("of_store",
                  [](const std::shared_ptr<stores::Store>& w) {
                    return lang::object_value(lang::daphne::StoreValue(w));
                  })
      .def_static("of_strings",
                  [](const Shape& shape, const std::vector<std::string>& cells) {
                    return lang::object_value(lang::daphne::make_strings(
                        shape, [&](int64_t i) { return std::string_view(cells.at(i)); }));
                  })
      .def("get", from_value)
      .def("assign", [](Value& self, nb::handle key, nb::handle part) {
        lang::assign_part(self, to_values(key), to_value(part));
      });
}

}  // namespace

void bind_script(nb::module_& module) {
  lang::console::redirect(write_to_stream);
  module.def("read_dbdf", [](const std::filesystem::path& path) {
    return wrap([&] {
      const Unlocked unlocked;
      return ops::read_dbdf(path);
    }());
  });
  module.def("write_dbdf", [](nb::handle object, const std::filesystem::path& path) {
    const Array x = to_array(object);
    const Unlocked unlocked;
    ops::write_dbdf(x, path);
  });
  bind_value(module);
  nb::class_<Script>(module, "Script")
      .def(nb::init<>())
      .def_static("load",
                  [](const std::filesystem::path& path, const nb::dict& arguments) {
                    const Script::Named named = to_named(arguments);
                    const Unlocked unlocked;
                    return Script::load(path, named);
                  })
      .def_static("standard", Script::standard)
      .def_static("builtins",
                  [] {
                    nb::dict result;
                    for (const auto& [name, builtin] : lang::daphne::language().builtins) {
                      result[name.c_str()] = decode(builtin.parameters);
                    }
                    return result;
                  })
      .def("call",
           [](const Script& script, const std::string& name, nb::handle arguments, const nb::dict& keywords) {
             std::vector<Value> values = to_values(arguments);
             const Script::Named named = to_named(keywords);
             const Unlocked unlocked;
             return script.call(name, std::move(values), named);
           })
      .def("definitions",
           [](const Script& script) {
             nb::list result;
             for (const auto& [name, parameters, results, comment] : script.definitions()) {
               result.append(nb::make_tuple(name, parameters, decode(comment)));
             }
             return result;
           })
      .def("variables", [](const Script& script) {
        nb::dict result;
        for (const auto& [name, value] : script.variables()) result[name.c_str()] = value;
        return result;
      });
}

}  // namespace tempe::python
