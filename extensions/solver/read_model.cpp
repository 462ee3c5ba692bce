#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>
#include <span>
#include <unordered_map>

#include "document.h"
#include "tempe/base/text.h"
#include "tempe/io/utf8.h"
#include "tempe/lang/diagnostic.h"
#include "yaml_model.h"

namespace tempe::throughput {
namespace {

using Node = Document::Node;
using Kind = Node::Kind;
using Keys = std::initializer_list<std::string_view>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kMicrosecond = 1e-6;

std::string shown(const Node& node) {
  constexpr size_t kLongest = 60;
  switch (node.kind) {
    case Kind::Null: return "nothing";
    case Kind::List: return "a list";
    case Kind::Map: return "a map";
    case Kind::Scalar: break;
  }
  return node.text.size() > kLongest ? "a long text" : fmt::format("`{}`", node.text);
}

/// NaN for anything else.
double to_number(const Node& node) {
  std::string text = lower_case(node.text);
  std::erase(text, '_');
  if (text.starts_with('+')) text.erase(0, 1);
  if (text == ".inf") return kInfinity;
  return parse_all<double>(text).value_or(std::nan(""));
}

std::string suggestion(std::string_view name, std::span<const std::string> known, std::string_view noun) {
  constexpr size_t kMostListed = 12;
  std::string help = lang::did_you_mean(name, known);
  if (!help.empty() || known.empty()) return help;
  return fmt::format("the {}s are {}{}", noun,
                     fmt::join(known.first(std::min(known.size(), kMostListed)), ", "),
                     known.size() > kMostListed ? ", ..." : "");
}

/// A map with no other keys than those given. `what` names it in errors, which point at `head`.
class Fields {
 public:
  Fields(const Document& document, const Node& map, std::string what, Keys keys, const Node* head = nullptr)
      : document_(document), map_(map), head_(head != nullptr ? *head : map), what_(std::move(what)) {
    if (map.kind != Kind::Map) {
      document.refuse(map, fmt::format("{} must be a map, not {}", what_, shown(map)),
                      fmt::format("its keys are {}", fmt::join(keys.begin(), keys.end(), ", ")));
    }
    for (const Node* key : map.keys) {
      if (std::ranges::count(keys, key->text) > 0) continue;
      document.refuse(*key, fmt::format("unknown key {} in {}", shown(*key), what_),
                      suggestion(key->text, std::vector<std::string>(keys.begin(), keys.end()), "key"));
    }
  }

  const Node* find(std::string_view key) const {
    const auto found = std::ranges::find(map_.keys, key, &Node::text);
    return found == map_.keys.end() ? nullptr : map_.items[found - map_.keys.begin()];
  }

  const Node& operator[](std::string_view key) const {
    const Node* value = find(key);
    if (value == nullptr)
      document_.refuse(head_, fmt::format("{} has no `{}`", what_, key), fmt::format("add `{}: ...`", key));
    return *value;
  }

  std::string_view one_of(Keys keys) const {
    std::string_view chosen;
    const auto help = [&] {
      return fmt::format("give exactly one of {}", fmt::join(keys.begin(), keys.end(), ", "));
    };
    for (const Node* key : map_.keys) {
      if (std::ranges::count(keys, key->text) == 0) continue;
      if (!chosen.empty())
        document_.refuse(*key, fmt::format("{} has both `{}` and `{}`", what_, chosen, key->text), help());
      chosen = key->text;
    }
    if (chosen.empty()) document_.refuse(head_, fmt::format("{} has no `{}`", what_, *keys.begin()), help());
    return chosen;
  }

  double number(std::string_view key, std::string_view range, bool (*fits)(double),
                std::string help = {}) const {
    const Node& node = (*this)[key];
    const double value = to_number(node);
    if (fits(value)) return value;
    if (std::isnan(value)) help = "write a plain number, such as 0.5 or 2e9, with no unit";
    document_.refuse(node,
                     fmt::format("`{}` of {} must be a number {}, not {}", key, what_, range, shown(node)),
                     std::move(help));
  }

  double positive(std::string_view key) const {
    return number(key, "above 0", [](double x) { return x > 0 && x < kInfinity; });
  }

  bool flag(std::string_view key) const {
    const Node* node = find(key);
    if (node == nullptr || node->kind == Kind::Null) return false;
    const auto is = [&](Keys words) { return std::ranges::count(words, lower_case(node->text)) > 0; };
    if (is({"true", "yes", "on", "1"})) return true;
    if (is({"false", "no", "off", "0"})) return false;
    document_.refuse(*node, fmt::format("`{}` must be true or false, not {}", key, shown(*node)));
  }

  const std::vector<const Node*>& list(std::string_view key, bool may_be_empty = true) const {
    const Node& node = (*this)[key];
    if (node.kind != Kind::List) {
      document_.refuse(
          node, fmt::format("`{}` must be a list, not {}", key, shown(node)),
          may_be_empty && node.kind == Kind::Null ? "an empty list is []" : "a list is written [a, b]");
    }
    if (!may_be_empty && node.items.empty())
      document_.refuse(node, fmt::format("`{}` of {} is empty", key, what_));
    return node.items;
  }

  const Node& by_name(std::string_view key) const {
    const Node& node = (*this)[key];
    if (node.kind != Kind::Map)
      document_.refuse(node, fmt::format("`{}` must be a map by name, not {}", key, shown(node)));
    return node;
  }

 private:
  const Document& document_;
  const Node& map_;
  const Node& head_;
  std::string what_;
};

/// The names of one kind, in the order of their declarations.
struct Names {
  std::string_view noun;
  std::vector<std::string> in_order;
  std::unordered_map<std::string, int> positions;
};

class ModelReader {
 public:
  explicit ModelReader(const Document& document) : document_(document) {}

  Model read() {
    const Fields top(document_, document_.root(), "the model",
                     {"datatypes", "devices", "interconnects", "algorithms", "source", "sink"});
    const Node& types = top.by_name("datatypes");
    for (size_t i = 0; i < types.keys.size(); ++i) add_type(*types.keys[i], *types.items[i]);
    for (const Node* device : top.list("devices", false)) add_device(*device);
    resources_ = devices_;
    for (const Node* link : top.list("interconnects")) add_link(*link);
    const Node& algorithms = top.by_name("algorithms");
    for (size_t i = 0; i < algorithms.keys.size(); ++i)
      add_algorithm(*algorithms.keys[i], *algorithms.items[i]);
    model_.devices = devices_.in_order;
    model_.sources = ends(top, "source");
    model_.sinks = ends(top, "sink");
    return std::move(model_);
  }

 private:
  const std::string& name(const Node& node, std::string_view noun) const {
    if (node.kind != Kind::Scalar || node.text.empty())
      document_.refuse(node, fmt::format("expected the name of the {}, not {}", noun, shown(node)));
    constexpr size_t kLongest = 1024;  // As for a key of YAML. The answer repeats a name many times.
    if (node.text.size() > kLongest)
      document_.refuse(node, fmt::format("the name of this {} is longer than {} bytes", noun, kLongest));
    if (!io::is_utf8(node.text)) document_.refuse(node, "this name is not UTF-8", "save the file as UTF-8");
    if (std::ranges::any_of(node.text, [](unsigned char c) { return std::iscntrl(c) != 0; }))
      document_.refuse(node, fmt::format("the name {:?} holds a control character", node.text));
    return node.text;
  }

  void declare(Names& names, const std::string& name, const Node& place) const {
    if (!names.positions.emplace(name, names.in_order.size()).second)
      document_.refuse(place, fmt::format("the name `{}` is used twice", name),
                       "devices and links each need a name of their own");
    names.in_order.push_back(name);
  }

  int find(const Names& names, const Node& node) const {
    const auto found = names.positions.find(name(node, names.noun));
    if (found != names.positions.end()) return found->second;
    document_.refuse(node, fmt::format("unknown {} `{}`", names.noun, node.text),
                     suggestion(node.text, names.in_order, names.noun));
  }

  void add_type(const Node& key, const Node& node) {
    declare(types_, name(key, "type"), key);
    const Fields fields(document_, node, fmt::format("the type `{}`", key.text), {"size", "count"}, &key);
    const double bytes = fields.positive("size") * fields.positive("count");
    if (!std::isnormal(bytes))
      document_.refuse(key, fmt::format("`size` times `count` of `{}` is out of range", key.text));
    model_.types.push_back({key.text, bytes});
  }

  void add_device(const Node& node) {
    thread_slots_.push_back(0);
    if (node.kind != Kind::Map) return declare(devices_, name(node, "device"), node);
    const Fields fields(document_, node, "a device", {"name", "thread_slots"});
    declare(devices_, name(fields["name"], "device"), fields["name"]);
    if (fields.find("thread_slots") != nullptr) thread_slots_.back() = fields.positive("thread_slots");
  }

  void add_link(const Node& node) {
    const Fields fields(document_, node, "a link",
                        {"source", "destination", "bandwidth", "bidirectional", "name"});
    Model::Link link{.source = find(devices_, fields["source"]),
                     .destination = find(devices_, fields["destination"]),
                     .bandwidth = fields.number(
                         "bandwidth", "above 0", [](double x) { return x > 0; }, "it is in bytes per second"),
                     .bidirectional = fields.flag("bidirectional")};
    const Node* given = fields.find("name");
    link.name = given != nullptr ? name(*given, "link")
                                 : fmt::format("{}->{}", fields["source"].text, fields["destination"].text);
    if (given == nullptr && ++repeats_[link.name] > 1) link.name += fmt::format("#{}", repeats_[link.name]);
    declare(resources_, link.name, given != nullptr ? *given : node);
    model_.links.push_back(std::move(link));
  }

  void add_algorithm(const Node& key, const Node& node) {
    const std::string what = fmt::format("the algorithm `{}`", name(key, "algorithm"));
    const Fields fields(document_, node, what,
                        {"in_type", "in_types", "out_type", "out_types", "implementations"}, &key);
    Model::Algorithm algorithm{key.text, types(fields, "in_type", "in_types"),
                               types(fields, "out_type", "out_types")};
    for (const Node* entry : fields.list("implementations"))
      algorithm.implementations.push_back(implementation(*entry, key.text));
    model_.algorithms.push_back(std::move(algorithm));
  }

  std::vector<int> types(const Fields& fields, std::string_view one, std::string_view several) const {
    if (fields.one_of({one, several}) == one) {
      if (fields[one].kind == Kind::List)
        document_.refuse(fields[one], fmt::format("`{}` takes one type", one),
                         fmt::format("a list goes under `{}`", several));
      return {find(types_, fields[one])};
    }
    std::vector<int> found;
    std::set<int> seen;
    for (const Node* node : fields.list(several, false)) {
      if (!seen.insert(found.emplace_back(find(types_, *node))).second)
        document_.refuse(*node, fmt::format("`{}` is used twice in `{}`", node->text, several),
                         "give each value a type of its own");
    }
    return found;
  }

  Model::Implementation implementation(const Node& node, std::string_view algorithm) const {
    const std::string what = fmt::format("an implementation of `{}`", algorithm);
    const Fields fields(
        document_, node, what,
        {"device", "throughput", "latency_us", "launches", "block_size", "grid_size", "occupancy"});
    const int device = find(devices_, fields["device"]);
    const std::string_view kind = fields.one_of({"throughput", "latency_us", "launches"});
    if (kind == "latency_us") return {device, rate(fields, device)};
    for (const std::string_view key : kShapeKeys) {
      if (fields.find(key) != nullptr)
        document_.refuse(fields[key], fmt::format("`{}` goes with `latency_us`, not with `{}`", key, kind));
    }
    if (kind == "throughput") {
      return {device, fields.number(
                          kind, "of at least 0", [](double x) { return x >= 0; },
                          "0 means that it cannot run there, and .inf that it is free")};
    }
    double seconds = 0;
    for (const Node* launch : fields.list(kind, false)) {
      seconds += 1 / rate(Fields(document_, *launch, fmt::format("a launch of `{}`", algorithm),
                                 {"latency_us", "block_size", "grid_size", "occupancy"}),
                          device);
    }
    return {device, 1 / seconds};
  }

  double rate(const Fields& fields, int device) const {
    Launch launch{.latency = fields.positive("latency_us") * kMicrosecond};
    double slots = 1;
    if (std::ranges::any_of(kShapeKeys, [&](std::string_view key) { return fields.find(key) != nullptr; })) {
      launch.block_size = fields.positive("block_size");
      launch.grid_size = fields.positive("grid_size");
      launch.occupancy = fields.number(
          "occupancy", "above 0 and at most 1", [](double x) { return x > 0 && x <= 1; },
          "it is a fraction: 50% is 0.5");
      slots = thread_slots_[device];
      if (slots == 0) {
        document_.refuse(
            fields["block_size"],
            fmt::format("the device `{}` has no `thread_slots`, which `block_size` needs",
                        devices_.in_order[device]),
            fmt::format("declare it as {{name: {}, thread_slots: N}}", devices_.in_order[device]));
      }
    }
    const double result = launch_rate(launch, slots);
    if (!std::isnormal(result))
      document_.refuse(fields["latency_us"], "the rate that follows from this `latency_us` is out of range");
    return result;
  }

  std::vector<Model::End> ends(const Fields& top, std::string_view key) const {
    std::vector<Model::End> found;
    std::set<std::pair<int, int>> seen;
    for (const Node* node : top[key].kind == Kind::List ? top.list(key, false) : std::vector{&top[key]}) {
      Model::End& end = found.emplace_back();
      if (node->kind == Kind::Map) {
        const Fields fields(document_, *node, fmt::format("a {}", key), {"type", "device"});
        end = {find(types_, fields["type"]), find(devices_, fields["device"])};
      } else {
        end.type = find(types_, *node);
      }
      if (!seen.emplace(end.type, end.device).second)
        document_.refuse(*node, fmt::format("`{}` is a {} twice", types_.in_order[end.type], key));
    }
    return found;
  }

  static constexpr std::array<std::string_view, 3> kShapeKeys = {"block_size", "grid_size", "occupancy"};

  const Document& document_;
  Model model_;
  Names types_{"type"};
  Names devices_{"device"};
  Names resources_;
  std::vector<double> thread_slots_;  ///< 0 if there are none.
  std::unordered_map<std::string, int> repeats_;
};

}  // namespace

Model read_model(const std::shared_ptr<const Source>& source) { return ModelReader(Document(source)).read(); }

}  // namespace tempe::throughput
