#include <fmt/format.h>

#include <algorithm>

#include "profile/report.h"
#include "throughput/text.h"

namespace tempe::profile {
namespace {

using throughput::format_percent;
using throughput::format_seconds;

constexpr double kWorthFixing = 0.1;  // Of the whole time.
constexpr double kNearLimit = 0.6;
constexpr double kBrief = 30e-6;  // Seconds for one run.

std::string advise_on_work(const Report& report, const Entry& entry) {
  const Work& work = entry.subject.work;
  const double each = entry.seconds / static_cast<double>(entry.count);
  if (each < kBrief)
    return fmt::format("It runs {} times, for {} each: give it more data at once.", entry.count,
                       format_seconds(each));
  const std::string_view narrower = work.as_f64 > work.as_f32 ? "float32, " : "";
  if (entry.reached() >= kNearLimit && entry.bound.limit == "arithmetic")
    return fmt::format("It is near the limit of arithmetic. What helps is {}fewer operations or more cores.",
                       narrower);
  if (entry.reached() >= kNearLimit) {
    return fmt::format(
        "It is near the limit of {}, so only fewer bytes help: {}fewer passes, or fewer stored results.",
        entry.bound.limit, narrower);
  }
  const double threads = entry.thread_seconds / entry.seconds;
  if (entry.subject.device.empty() && threads < kNearLimit * report.threads) {
    return fmt::format("It keeps {:.1f} of {} threads busy: {}, unless other processes held the cores.",
                       threads, report.threads,
                       entry.subject.activity == Activity::Loop
                           ? "its rounds depend on each other, or are too few"
                           : "it has too little that can run side by side");
  }
  if (entry.subject.activity == Activity::Call)
    return "It is a library's routine, which fuses with nothing: give it less data.";
  if (entry.bound.limit.empty()) return "Its length depends on its data, so its work is not counted.";
  const bool convolves = entry.subject.name.find("conv2d") != std::string::npos;
  if (entry.predicted > 2 * entry.bound.seconds && !convolves)
    return "It picks elements one by one. Indices in order, or slices in place of them, are quicker.";
  if (work.written > work.read / 2 && entry.bound.limit == "memory")
    return "It fills much memory, which is slow when it is new: reduce the result before it is stored, if "
           "that is possible.";
  return fmt::format(
      "It reaches only {} of its limit. Short rows, strided data and busy cores are the usual causes.",
      format_percent(entry.reached()));
}

std::string advise_on(const Report& report, const Entry& entry) {
  constexpr int64_t kManyPlans = 50;
  const bool is_text = entry.subject.cycles_per_byte > 0;
  if (entry.subject.device == kDiskDevice)
    return "It waits for the disk. A larger memory budget and fewer commits mean fewer passes over a store.";
  switch (entry.subject.activity) {
    case Activity::Pipeline:
    case Activity::Loop:
    case Activity::Call: return advise_on_work(report, entry);
    case Activity::Small:
      return "Many small operations run one by one: put the loop under tp.jit, or work on whole arrays.";
    case Activity::Stream:
      return "Pieces are copied, held and merged: more memory, or chunks that suit the work, help.";
    case Activity::Copy:
      return "Data crosses the link: read fewer results on the host, and do not borrow inputs that are used "
             "again.";
    case Activity::Sql: return "Filter rows and drop columns before they are joined, grouped or sorted.";
    case Activity::Compile:
      if (entry.subject.name == "planning" && entry.count >= kManyPlans)
        return "Each new shape is planned again: keep the shapes the same from round to round.";
      return entry.subject.name == "generating machine code"
                 ? "It makes machine code, which is cached for the next run."
                 : "";
    case Activity::Read:
      if (entry.bound.limit == "disk" && entry.reached() >= kNearLimit)
        return "It waits for the disk: read fewer columns or slices, compress the file, or use a faster "
               "disk.";
      break;
    case Activity::Write: break;
  }
  if (entry.subject.name == "a scratch file")
    return "Data does not fit in memory: raise the limit, if the machine has more.";
  if (is_text) return "Text is slow to convert: .npy, Arrow and Parquet files are several times quicker.";
  return entry.predicted_cpu > 2 * entry.bound.seconds
             ? "Most of it is decompression: zstd, or none, is quicker than zlib."
             : "It moves bytes to or from the file: fewer of them, or narrower types, help.";
}

}  // namespace

std::vector<std::string> advise(const Report& report) {
  constexpr size_t kMost = 4;
  std::vector<std::string> advice;
  if (report.other > 3 * kWorthFixing * report.seconds) {
    advice.push_back(fmt::format(
        "{} of the time is outside Tempe's kernels: the interpreter, small arrays and other libraries. "
        "Whole-array formulas and compiled loops move it inside.",
        format_percent(report.other / report.seconds)));
  }
  for (const Entry* entry : report.longest_first()) {
    if (advice.size() == kMost || entry->seconds <= kWorthFixing * report.seconds) break;
    if (const std::string text = advise_on(report, *entry); !text.empty())
      advice.push_back(fmt::format("#{} takes {} of the time. {}", entry->number,
                                   format_percent(entry->seconds / report.seconds), text));
  }
  if (report.cpu.was_busy())
    advice.emplace_back("This machine was busy when its limits were measured, so they may be too low.");
  return advice;
}

}  // namespace tempe::profile
