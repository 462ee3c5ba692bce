#include "runtime/device.h"

#include <atomic>
#include <utility>

#include "base/environment.h"
#include "catalog/extension.h"
#include "catalog/names.h"
#include "catalog/table.h"
#include "data/residence.h"
#include "runtime/accelerator.h"

namespace tempe::runtime {
namespace {

struct Row : Device {
  Accelerator* accelerator = nullptr;
};

/// Only those that `catalog::add` has made have functions.
catalog::Table<Row>& table() {
  static auto* const devices = [] {
    auto* all = new catalog::Table<Row>;
    all->add({{"cpu"}});
    return all;
  }();
  return *devices;
}

std::atomic<const Row*> process_choice = nullptr;
thread_local const Device* thread_choice = nullptr;

const Row* find(std::string_view given) {
  const std::string name = lower_case(given);
  if (const Row* row = table().find(name)) return row;
  const std::string_view kind = std::string_view(name).substr(0, name.find(':'));
  if (name != "auto" && kind != "cuda" && kind != "opencl")
    catalog::refuse_name("device", given, device_names());
  catalog::require_extension("device");
  table().add({{name}, accelerators().open(name)});
  has_residents = true;
  return table().find(name);
}

const Row* home_row(const Dense& x) {
  const Residence* residence = has_residents ? residence_of(x) : nullptr;
  return residence != nullptr ? static_cast<const Row*>(residence->home.load()) : nullptr;
}

const Row& choice() {
  if (thread_choice != nullptr) return static_cast<const Row&>(*thread_choice);
  if (process_choice == nullptr) {
    with_environment_variable("TEMPE_DEVICE",
                              [](std::string_view name) { choose_device(name.empty() ? "cpu" : name); });
  }
  return *process_choice;
}

}  // namespace

std::vector<std::string> device_names() {
  std::vector<std::string> names = catalog::names_of(table().rows());
  for (const char* own : {"auto", "cuda", "opencl"}) {
    if (std::ranges::count(names, own) == 0) names.emplace_back(own);
  }
  return names;
}

Accelerators& accelerators() {
  static auto* const hooks = new Accelerators;
  return *hooks;
}

std::vector<std::string> find_accelerators() {
  catalog::require_extension("device");
  return accelerators().find();
}

Accelerator* chosen_accelerator() { return choice().accelerator; }

void wait_for_accelerators() {
  for (const Row* row : table().rows()) {
    if (row->accelerator != nullptr) row->accelerator->wait();
  }
}

std::string_view home_of(const Dense& x) {
  const Row* home = home_row(x);
  return home != nullptr ? home->name : std::string_view();
}

void set_home(const Dense& x, std::string_view device) {
  if (Residence* residence = residence_of(x)) residence->home = find(device);
}

HomeScope::HomeScope(std::span<const Dense> operands) : operands_(operands) {
  for (size_t i = 0; has_residents && i < operands.size() && thread_choice == nullptr; ++i) {
    const Row* home = home_row(operands[i]);
    thread_choice = home;
    home_ = home;
  }
}

HomeScope::~HomeScope() {
  if (home_ != nullptr) thread_choice = nullptr;
}

void HomeScope::pass_on(std::span<const Dense> results) const {
  if (home_ == nullptr) return;
  for (const Dense& result : results) {
    Residence* residence = residence_of(result);
    if (residence != nullptr && std::ranges::count(operands_, result.buffer, &Dense::buffer) == 0)
      residence->home = home_;
  }
}

void choose_device(std::string_view name) { process_choice = find(name); }

std::string chosen_device() { return choice().name; }

DeviceScope::DeviceScope(std::string_view name) : outer_(std::exchange(thread_choice, find(name))) {}

DeviceScope::~DeviceScope() { thread_choice = outer_; }

const Device* device_for(const Plan& plan, const Pipeline& pipeline) {
  const auto takes_it = [&](const Device* device) {
    return device->accepts && device->accepts(plan, pipeline);
  };
  const Device& chosen = choice();
  if (chosen.name != "auto") return takes_it(&chosen) ? &chosen : nullptr;
  const std::vector<const Row*> all = table().rows();
  const auto found = std::ranges::find_if(all, takes_it);
  return found == all.end() ? nullptr : *found;
}

}  // namespace tempe::runtime

void tempe::catalog::add(runtime::Device device) {
  check_row("device", device.name, device.accepts && device.run);
  device.name = lower_case(device.name);
  runtime::table().add({std::move(device)});
}
