#include "commands.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "catalog/schemes.h"
#include "compiler/text/text.h"
#include "completion.h"
#include "runtime/device.h"

namespace tempe::cli {
namespace {

std::vector<std::string> scheduler_names() {
  std::vector<std::string> names;
  for (const catalog::Scheduler& scheduler : catalog::builtin_schedulers()) names.push_back(scheduler.name);
  return names;
}

template <const auto& Names>
std::vector<std::string> listed() {
  return {Names.begin(), Names.end()};
}

constexpr Flag kThreads = {"--num-threads", "N", &Options::num_threads,
                           "Threads to use (default: TEMPE_NUM_THREADS, or every core)"};
constexpr Flag kMemory = {"--memory", "SIZE", &Options::memory,
                          "Most memory for data, such as 2G (default: TEMPE_MEMORY, or all)"};
constexpr Flag kStorePath = {"PATH", "", &Options::program, "The store"};

constexpr auto kProgram = std::to_array<Flag>({
    {"PROGRAM", "", &Options::program, "DaphneDSL, PhySL in a .physl file, or IR in a .mlir file"},
    {"ARGUMENTS", "", &Options::arguments, "name=value gives the script its $name. PhySL takes plain values"},
    {"--print", "", &Options::prints_result, "Print the last value of a PhySL program"},
    {"--transform", "FILE", &Options::rules, "Rewrite the program by the rules in this file"},
    {"--print-code", "", &Options::prints_code, "First print the program's tree, as PhySL"},
    {"--dump-dot", "FILE", &Options::dot_file, "Write the program's tree for Graphviz"},
    {"--schedule", "FILE", &Options::schedule, "Order the affine loop nests as this OpenScop file says"},
    {"--timing", "", &Options::timing, "Print the time of each phase to standard error, as JSON"},
    {"--statistics", "", &Options::reports_plans, "Print the plans that ran to standard error"},
    {"--explain", "LIST", &Options::reports_plans, "DAPHNE's flag, which does what --statistics does"},
});

constexpr auto kRunning = std::to_array<Flag>({
    kThreads,
    kMemory,
    {"--device", "NAME", &Options::device, "Where work runs", runtime::device_names},
    {"--cuda", "", &Options::cuda, "Use the cuda device if there is one"},
    {"--fpgaopencl", "", &Options::opencl, "Use the opencl device if there is one"},
    {"--args", "a=1,b=2", ListedArguments{}, "Script arguments, as one list"},
    {"--config", "FILE", &Options::configuration, "A configuration in DAPHNE's JSON"},
    {"--kernel-ext", "FILE[:PRIORITY]", &Options::extensions, "Load an extension; may be repeated"},
    {"--select-matrix-repr,--select-matrix-representations", "", &Options::select_formats,
     "Print sparse matrices as CSRMatrix, and read sparse CSV files as edge lists"},
});

constexpr auto kScheduling = std::to_array<Flag>({
    {"--scheduler,--partitioning", "NAME", &Options::scheduler, "How blocks are dealt to threads",
     scheduler_names},
    {"--queue_layout", "NAME", &Options::queues, "Which threads share a queue",
     listed<catalog::kQueueLayouts>},
    {"--victim_selection", "NAME", &Options::victims, "Whom an idle thread robs",
     listed<catalog::kVictimChoices>},
    {"--grain-size", "N", &Options::grain, "The fewest blocks that a thread takes at once"},
    {"--pin-workers", "", &Options::pin, "Keep each thread on one CPU"},
});

constexpr auto kExplain = std::to_array<Flag>({
    {"--after", "PASS", &Options::after, "Show the IR after a pass, and not the plans", compiler::pass_names},
    {"--save-inputs", "FOLDER", &Options::input_folder,
     "With --after, save the large inputs, so that the IR runs as it stands"},
    {"--model", "FILE", ReportFile{}, "Write the program's throughput model, with predicted rates"},
});

constexpr auto kProfile = std::to_array<Flag>({
    {"--html", "FILE", ReportFile{}, "Write a page with a timeline, a roofline plot and the flow of data"},
    {"--trace", "FILE", ReportFile{}, "Write the timeline for Perfetto"},
    {"--json", "FILE", ReportFile{}, "Write the figures as JSON"},
    {"--model", "FILE", ReportFile{}, "Write the program's throughput model, with measured rates"},
});

constexpr auto kModel = std::to_array<Flag>({
    {"MODEL", "", &Options::program, "A throughput model in YAML"},
    {"--json", "", &Options::json, "Print the answer as JSON"},
    {"--svg", "FILE", ReportFile{}, "Write a picture of the flow, as SVG"},
    {"--dot", "FILE", ReportFile{}, "Write a picture of the flow, for Graphviz"},
    {"--what-if", "N|all", &Options::what_ifs, "How many algorithms to try at twice their speed"},
});

constexpr auto kDevices = std::to_array<Flag>({
    {"--json", "", &Options::json, "Print them as JSON"},
    {"--measure", "", &Options::measure, "Measure the limits again"},
    kThreads,
});

constexpr std::array kShell = {
    Flag{"ARGUMENTS", "", &Options::arguments, "name=value gives entries a $name"}};
constexpr std::array kStore = {kStorePath, kThreads, kMemory};
constexpr std::array kExport = {
    Flag{"OUTPUT", "", &Options::output, "An array (.npy) or a table (.csv, .parquet)"}};
constexpr std::array kCompletion = {Flag{"SHELL", "", &Options::program, "The shell", shell_names}};

constexpr FlagGroup kProgramGroup = {"Program", kProgram};
constexpr FlagGroup kRunningGroup = {"Running", kRunning};
constexpr FlagGroup kSchedulingGroup = {"Scheduling, which changes no result", kScheduling};

}  // namespace

std::span<const CommandRow> all_commands() {
  static const std::vector<CommandRow> rows = {
      {"",
       "Runs data analyses as fused, tiled vector code on every core.",
       std::nullopt,
       {},
       "`tempe COMMAND --help` lists a command's flags. In Python, `import tempe`."},
      {"run",
       "Run a program",
       Command::Run,
       {kProgramGroup, kRunningGroup, kSchedulingGroup},
       "DAPHNE's other flags, such as --vec, are accepted and ignored.\n\n"
       "Example: tempe run --memory 2G regression.daphne data=houses.csv"},
      {"explain",
       "Run a program without its prints and writes, and show its pipelines",
       Command::Explain,
       {{"Output", kExplain}, kProgramGroup, kRunningGroup, kSchedulingGroup}},
      {"profile",
       "Run a program, and set its time against this machine's limits",
       Command::Profile,
       {{"Output", kProfile}, kProgramGroup, kRunningGroup, kSchedulingGroup}},
      {"scop",
       "Print a program's affine loop nests as OpenScop",
       Command::Scop,
       {kProgramGroup, kRunningGroup, kSchedulingGroup},
       "The program runs, without its prints and writes. With --schedule, that file is only checked."},
      {"shell",
       "Type DaphneDSL at a prompt; `tempe` alone does the same",
       Command::Shell,
       {{"Running", kShell}, kRunningGroup, kSchedulingGroup}},
      {"model", "Find the best throughput that a model allows", Command::Model, {{"Flags", kModel}}},
      {"devices", "Show this machine's devices and their limits", Command::Devices, {{"Flags", kDevices}}},
      {"store",
       "Describe, check or export a model on disk",
       std::nullopt,
       {},
       "These only read, and a writer may be at work."},
      {"store info", "Show a store's shape, type, version and size", Command::StoreInfo, {{"Flags", kStore}}},
      {"store check",
       "Read every page of a store; damage gives status 1",
       Command::StoreCheck,
       {{"Flags", kStore}}},
      {"store export",
       "Write a store's values to another file",
       Command::StoreExport,
       {{"Flags", kStore}, {"Flags", kExport}}},
      {"completion",
       "Print the script that makes a shell complete this command",
       Command::Completion,
       {{"Flags", kCompletion}},
       "In ~/.bashrc: source <(tempe completion bash)\n"
       "In ~/.zshrc, after compinit: source <(tempe completion zsh)\n"
       "In ~/.config/fish/config.fish: tempe completion fish | source"},
  };
  return rows;
}

bool Flag::takes_many() const {
  return std::holds_alternative<std::vector<std::string> Options::*>(target) ||
         std::holds_alternative<ListedArguments>(target);
}

std::vector<std::string> Flag::spellings() const {
  std::vector<std::string> all;
  for (const auto name : std::views::split(names, ',')) all.emplace_back(name.begin(), name.end());
  return all;
}

std::string CommandRow::name() const { return std::string(words.substr(words.rfind(' ') + 1)); }

std::string CommandRow::typed() const { return words.empty() ? "tempe" : fmt::format("tempe {}", words); }

std::vector<const Flag*> CommandRow::flags() const {
  std::vector<const Flag*> all;
  for (const FlagGroup& group : groups) {
    for (const Flag& flag : group.flags) all.push_back(&flag);
  }
  return all;
}

const Flag* CommandRow::find_flag(std::string_view spelling) const {
  for (const Flag* flag : flags()) {
    if (!flag->is_positional() && std::ranges::count(flag->spellings(), spelling) > 0) return flag;
  }
  return nullptr;
}

std::vector<const CommandRow*> CommandRow::subcommands() const {
  std::vector<const CommandRow*> inner;
  for (const CommandRow& row : all_commands()) {
    if (row.typed() == typed() + " " + row.name()) inner.push_back(&row);
  }
  return inner;
}

const CommandRow& take_command(std::vector<std::string>& words) {
  const CommandRow* row = &all_commands().front();
  while (!row->command && !words.empty()) {
    const std::vector<const CommandRow*> inner = row->subcommands();
    const auto found = std::ranges::find(inner, words.front(), &CommandRow::name);
    if (found == inner.end()) break;
    row = *found;
    words.erase(words.begin());
  }
  return *row;
}

}  // namespace tempe::cli
