#include "cluster/mpi.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <map>
#include <thread>

#include "base/environment.h"
#include "base/settings.h"
#include "cluster/cluster.h"
#include "cluster/mpi_transfers.h"

// Rank 0 sends commands, and every other rank obeys its own in order. A transfer is a command to both ends,
// so all ranks see transfers in one order, and none can wait in a circle.
namespace tempe::cluster {
namespace {

struct Source {
  int rank = 0;
  Intervals bytes;
};

struct Command {
  enum class Kind : uint8_t { Stop, Send, Assemble, Run, Release };

  Kind kind = Kind::Stop;
  std::vector<int64_t> inputs;  ///< Shares.
  std::vector<int64_t> outputs;
  std::vector<Source> others;  ///< Where bytes come from, or go to.
  std::string message;
  int threads = 0;  ///< If the program has set them.
  int64_t memory = 0;
};

/// A rank that fails in the middle of a transfer cannot tell the others, so it has the launcher end them.
[[noreturn]] void end_job(int rank, const std::exception& error) {
  const auto* own = dynamic_cast<const Error*>(&error);
  fmt::print(stderr, "error: on rank {}: {}\n{}", rank, error.what(),
             own != nullptr && !own->help.empty() ? "help: " + own->help + "\n" : "");
  std::_Exit(1);
}

void serve(const MpiWorld& world) {
  const Settings usual = settings();
  MpiTransfers transfers(world);
  std::map<int64_t, Share> shares;
  for (;;) {
    const auto command = decode<Command>(world.receive(kHere));
    switch (command.kind) {
      case Command::Kind::Stop: return transfers.await_all();
      case Command::Kind::Send:
        transfers.send(shares.at(command.inputs[0]).space, command.others[0].bytes, command.others[0].rank);
        break;
      case Command::Kind::Assemble: {
        Intervals more;
        for (const Source& source : command.others) more = joined(more, source.bytes);
        const Share base = command.inputs.empty() ? Share() : shares.at(command.inputs[0]);
        transfers.await(base.space, base.held);
        const Share& share = shares[command.outputs[0]] = base.widened(more);
        for (const Source& source : command.others) transfers.receive(source.rank, source.bytes, share.space);
        break;
      }
      case Command::Kind::Run: {
        transfers.await_all();
        configure({command.threads > 0 ? command.threads : usual.num_threads,
                   command.memory > 0 ? command.memory : usual.memory});
        Workplace workplace;
        for (const int64_t id : command.inputs) workplace.inputs.push_back(shares.at(id));
        world.send(kHere, run_task(command.message, workplace));
        for (size_t i = 0; i < workplace.outputs.size(); ++i)
          shares[command.outputs[i]] = workplace.outputs[i];
        break;
      }
      case Command::Kind::Release:
        transfers.await_all();
        for (const int64_t id : command.inputs) shares.erase(id);
    }
  }
}

std::vector<int64_t> ids_of(std::span<const Handle> shares) {
  std::vector<int64_t> ids;
  for (const Handle& share : shares) {
    if (share) ids.push_back(share->id);
  }
  return ids;
}

class Ranks final : public Transport {
 public:
  Ranks(const MpiWorld& world, StandAside stand_aside) : world_(world), stand_aside_(stand_aside) {}

  Costs costs() const override { return {.round = 5e-5, .byte = 2e-10, .stake = 0.5}; }
  bool repeats_tasks() const override { return false; }
  std::vector<int> workers() override { return all_axes(world_.size()); }
  std::string name_of(int worker) override { return fmt::format("rank {}", worker); }

  void assemble(const Held& result, const Handle& base, std::span<const Part> parts) override try {
    Command command{Command::Kind::Assemble, ids_of({&base, 1}), {result.id}};
    for (const Part& part : parts) command.others.push_back({part.from->worker, part.bytes});
    world_.send(result.worker, encode(command));
    for (const Part& part : parts) have_sent(part, result.worker);
  } catch (const std::exception& error) {
    end_job(kHere, error);
  }

  void fetch(std::span<const Part> parts, const std::shared_ptr<Space>& into) override try {
    for (const Part& part : parts) {
      have_sent(part, kHere);
      transfers_.receive(part.from->worker, part.bytes, into);
    }
  } catch (const std::exception& error) {
    end_job(kHere, error);
  }

  void settle() noexcept override try { transfers_.await_all(); } catch (const std::exception& error) {
    end_job(kHere, error);
  }

  std::vector<std::string> run(std::span<const Task> tasks, const std::function<void()>& meanwhile) override {
    const Settings now = settings();
    for (const Task& task : tasks) {
      world_.send(task.worker,
                  encode(Command{.kind = Command::Kind::Run,
                                 .inputs = ids_of(task.inputs),
                                 .outputs = ids_of(task.outputs),
                                 .message = task.message,
                                 .threads = now.num_threads != usual_.num_threads ? now.num_threads : 0,
                                 .memory = now.memory != usual_.memory ? now.memory : 0}));
    }
    settle();
    meanwhile();
    std::vector<std::string> answers;
    answers.reserve(tasks.size());
    for (const Task& task : tasks) answers.push_back(world_.receive(task.worker));
    return answers;
  }

  void release(std::span<const Held> shares) override {
    std::map<int, Command> commands;
    for (const Held& share : shares)
      commands.try_emplace(share.worker, Command::Kind::Release).first->second.inputs.push_back(share.id);
    for (const auto& [rank, command] : commands) world_.send(rank, encode(command));
  }

  void stand_aside(const std::function<void()>& wait) override {
    stand_aside_ != nullptr ? stand_aside_(wait) : wait();
  }

 private:
  void have_sent(const Part& part, int to) {
    if (part.from->worker == kHere) return transfers_.send(part.from->local.space, part.bytes, to);
    world_.send(part.from->worker,
                encode(Command{Command::Kind::Send, {part.from->id}, {}, {{to, part.bytes}}}));
  }

  const MpiWorld& world_;
  StandAside stand_aside_;
  MpiTransfers transfers_{world_};
  Settings usual_ = settings();
};

struct Seat {
  std::array<char, 256> host{};
  cpu_set_t cpus{};
};

/// How many ranks have the same memory as one, and how many the same CPUs.
struct Neighbours {
  int on_host = 0;
  int on_cpus = 0;
};

Neighbours meet(const MpiWorld& world) {
  Seat own;
  gethostname(own.host.data(), own.host.size() - 1);
  sched_getaffinity(0, sizeof own.cpus, &own.cpus);
  if (world.rank() != kHere) {
    world.send(kHere, identity());
    world.send(kHere, encode(own));
    return decode<Neighbours>(world.receive(kHere));
  }
  std::vector<Seat> seats = {own};
  for (int rank = 1; rank < world.size(); ++rank) {
    check_identity(world.receive(rank), fmt::format("rank {}", rank));
    seats.push_back(decode<Seat>(world.receive(rank)));
  }
  const auto around = [&](const Seat& seat) {
    Neighbours count;
    for (const Seat& other : seats) {
      count.on_host += static_cast<int>(other.host == seat.host);
      count.on_cpus += static_cast<int>(other.host == seat.host && CPU_EQUAL(&other.cpus, &seat.cpus));
    }
    return count;
  };
  for (int rank = 1; rank < world.size(); ++rank) world.send(rank, encode(around(seats[rank])));
  return around(own);
}

void share_machine(const Neighbours& neighbours) {
  Settings own = settings();
  if (environment_variable("TEMPE_NUM_THREADS").empty())
    own.num_threads = std::max(1, own.num_threads / neighbours.on_cpus);
  if (environment_variable("TEMPE_MEMORY").empty()) own.memory /= neighbours.on_host;
  configure(own);
}

}  // namespace

bool serve_under_mpi(StandAside stand_aside) {
  const std::string_view wish = environment_variable("TEMPE_CLUSTER");
  if (!wish.empty() && wish != "none")
    fail(ErrorKind::Value, "TEMPE_CLUSTER can only be `none`, not `{}`", wish);
  if (wish == "none" || !MpiWorld::is_launched() || MpiWorld::is_started()) return false;
  // The programs that this one starts are no ranks.
  setenv("TEMPE_CLUSTER", "none", 1);  // NOLINT(concurrency-mt-unsafe)
  static const MpiWorld world;
  try {
    share_machine(meet(world));
    if (world.rank() != kHere) {
      serve(world);
      world.finish();
      return true;
    }
  } catch (const std::exception& error) {
    end_job(world.rank(), error);
  }
  static const auto* const own =
      new std::shared_ptr(std::make_shared<Cluster>(std::make_unique<Ranks>(world, stand_aside)));
  static const int process = getpid();
  Cluster::use(*own);
  std::atexit([] {
    if (getpid() != process) return;
    // Another thread may still be fetching. If it never ends, the launcher ends the ranks.
    constexpr std::chrono::seconds kPatience(10);
    const auto deadline = std::chrono::steady_clock::now() + kPatience;
    static auto* const last = new std::optional<Turn>;  // It stays taken.
    while (!(*last = Turn::if_free(*own)) && std::chrono::steady_clock::now() < deadline)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    if (!last->has_value()) return;
    for (int rank = 1; rank < world.size(); ++rank) world.send(rank, encode(Command()));
    world.finish();
  });
  return false;
}

}  // namespace tempe::cluster
