#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bind.h"
#include "cluster/cluster.h"
#include "cluster/mpi.h"

namespace tempe::python {
namespace {

using cluster::Intervals;
using cluster::Share;

nb::bytes to_bytes(std::string_view text) { return nb::bytes(text.data(), text.size()); }
std::string_view view_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
Intervals intervals_in(const nb::bytes& encoded) { return cluster::decode<Intervals>(view_of(encoded)); }

/// Some bytes of a share, with their places, as Dask can move them.
nb::tuple parcel_of(const Share& share, const Intervals& bytes) {
  const auto packed = nb::steal<nb::bytes>(PyBytes_FromStringAndSize(nullptr, cluster::count_of(bytes)));
  if (!packed.is_valid()) throw nb::python_error();
  {
    char* next = PyBytes_AS_STRING(packed.ptr());
    const Unlocked unlocked;
    for (const cluster::Interval& part : bytes)
      share.space->read(part.begin, part.size(), std::exchange(next, next + part.size()));
  }
  return nb::make_tuple(to_bytes(cluster::encode(bytes)), packed);
}

void unpack(nb::handle parcel, cluster::Space& into) {
  const Intervals bytes = intervals_in(nb::cast<nb::bytes>(parcel[0]));
  const auto packed = nb::cast<nb::bytes>(parcel[1]);
  const Unlocked unlocked;
  cluster::unpack(view_of(packed), bytes, into);
}

Share widened(const Share& base, const nb::list& parcels) {
  Intervals more;
  for (const nb::handle parcel : parcels)
    more = cluster::joined(more, intervals_in(nb::cast<nb::bytes>(parcel[0])));
  if (more.empty()) return base;
  Share share = base.widened(more);
  for (const nb::handle parcel : parcels) unpack(parcel, *share.space);
  return share;
}

void without_gil(const std::function<void()>& wait) {
  const Unlocked unlocked(PyGILState_Check() != 0);
  wait();
}

/// The methods of `tempe._dask.Workers`.
class PythonTransport final : public cluster::Transport {
 public:
  explicit PythonTransport(nb::object workers) : workers_(workers), owner_(keep_alive(std::move(workers))) {}

  Costs costs() const override { return {.round = 1e-2, .byte = 2e-9, .stake = 10}; }

  bool is_ready() override {
    const Locked locked;
    return nb::cast<bool>(call("is_ready"));
  }

  std::vector<int> workers() override {
    const Locked locked;
    return nb::cast<std::vector<int>>(call("numbers"));
  }

  std::string name_of(int worker) override {
    const Locked locked;
    return nb::cast<std::string>(call("name_of", worker));
  }

  int site_named(const std::string& name) override {
    const Locked locked;
    return nb::cast<int>(call("site_named", name));
  }

  void assemble(const cluster::Held& result, const cluster::Handle& base,
                std::span<const cluster::Part> parts) override {
    const Locked locked;
    call("assemble", result.worker, result.id, base ? base->id : 0, listed(parts));
  }

  void fetch(std::span<const cluster::Part> parts, const std::shared_ptr<cluster::Space>& into) override {
    const Locked locked;
    const nb::list batches = listed(parts);
    const nb::object parcels = call("fetch", batches);
    const nb::object next = nb::builtins()["next"];
    for (size_t i = 0; i < batches.size(); ++i) unpack(next(parcels), *into);
  }

  std::vector<std::string> run(std::span<const cluster::Task> tasks,
                               const std::function<void()>& meanwhile) override {
    meanwhile();
    const Locked locked;
    const auto ids = [](const std::vector<cluster::Handle>& shares) {
      nb::list list;
      for (const cluster::Handle& share : shares) list.append(share->id);
      return list;
    };
    nb::list list;
    for (const auto& [worker, message, inputs, outputs] : tasks)
      list.append(nb::make_tuple(worker, to_bytes(message), ids(inputs), ids(outputs)));
    std::vector<std::string> answers;
    for (const nb::handle answer : call("run", list))
      answers.emplace_back(view_of(nb::cast<nb::bytes>(answer)));
    return answers;
  }

  void release(std::span<const cluster::Held> shares) override {
    const Locked locked;
    nb::list ids;
    for (const cluster::Held& share : shares) ids.append(share.id);
    call("release", ids);
  }

  void stand_aside(const std::function<void()>& wait) override { without_gil(wait); }

 private:
  template <class... Arguments>
  nb::object call(const char* method, const Arguments&... arguments) const {
    return workers_.attr(method)(arguments...);
  }

  /// For each batch: its worker, its share and which bytes; or else a parcel from here.
  static nb::list listed(std::span<const cluster::Part> parts) {
    constexpr int64_t kParcelBytes = 32 << 20;
    nb::list list;
    for (const cluster::Part& part : parts) {
      const cluster::Held& from = *part.from;
      const auto add = [&](const Intervals& batch) {
        list.append(nb::make_tuple(from.worker, from.id,
                                   from.worker == cluster::kHere
                                       ? nb::object(parcel_of(from.local, batch))
                                       : nb::object(to_bytes(cluster::encode(batch)))));
      };
      cluster::in_batches(part.bytes, add, kParcelBytes);
    }
    return list;
  }

  nb::handle workers_;
  std::shared_ptr<void> owner_;
};

nb::tuple run_task(const nb::bytes& message, std::vector<Share> inputs) {
  cluster::Workplace workplace{std::move(inputs)};
  std::string answer;
  {
    const Unlocked unlocked;
    answer = cluster::run_task(view_of(message), workplace);
  }
  return nb::make_tuple(to_bytes(answer), workplace.outputs);
}

}  // namespace

void bind_cluster(nb::module_& module) {
  nb::class_<Share>(module, "Share")
      .def(nb::init())
      .def("widened", widened)
      .def("parcel",
           [](const Share& share, const nb::bytes& bytes) { return parcel_of(share, intervals_in(bytes)); })
      .def("__sizeof__", [](const Share& share) { return cluster::count_of(share.held); })
      .def("__getstate__", [](const Share& share) { return parcel_of(share, share.held); })
      .def("__setstate__", [](Share& share, const nb::tuple& parcel) {
        nb::list parcels;
        parcels.append(parcel);
        new (&share) Share(widened({}, parcels));
      });
  nb::class_<cluster::Cluster>(module, "Cluster")
      .def_static(
          "over",
          [](nb::object workers) {
            return std::make_shared<cluster::Cluster>(std::make_unique<PythonTransport>(std::move(workers)));
          })
      .def_static("current", cluster::Cluster::current)
      .def("traffic", [](const cluster::Cluster& self) {
        return nb::make_tuple(self.traffic().bytes, self.traffic().rounds);
      });
  module.def(
      "use_cluster",
      [](const std::shared_ptr<cluster::Cluster>& chosen) {
        const Unlocked unlocked;
        cluster::Cluster::use(chosen);
      },
      nb::arg().none());
  module.def("run_task", run_task);
  module.def("check_answer", [](const nb::bytes& answer, const std::string& worker) {
    cluster::reply_in(view_of(answer), worker, {});
  });
  module.def("identity", cluster::identity);
  module.def("serve_under_mpi", [] {
    const Unlocked unlocked;
    return cluster::serve_under_mpi(without_gil);
  });
  module.def("wind_down_cluster", [] {
    const Unlocked unlocked;
    cluster::Cluster::wind_down();
  });
}

}  // namespace tempe::python
