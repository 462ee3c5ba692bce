#include "cluster/cluster.h"

#include <unistd.h>

#include <chrono>
#include <utility>

#include "base/environment.h"
#include "base/mutex.h"
#include "base/parallel.h"
#include "base/settings.h"
#include "base/spans.h"
#include "cluster/blocks.h"
#include "cluster/spread.h"
#include "data/residence.h"
#include "runtime/spreader.h"

namespace tempe::cluster {
namespace {

constexpr double kLeastSeconds = 2e-4;

struct Choice {
  ForkSafeMutex mutex;
  std::shared_ptr<Cluster> cluster;
};

Choice& choice() {
  static auto* const one = new Choice;
  return *one;
}

bool spreads_all() { return environment_variable("TEMPE_SPREAD") == "all"; }

}  // namespace

double seconds_of(const Work& work) {
  const double nanoseconds = (0.1 * (work.read + work.written)) + (0.2 * work.file) +
                             (0.01 * (work.as_f64 + (work.as_f32 / 2))) + (0.3 * work.cycles);
  return 1e-9 * nanoseconds / settings().num_threads;
}

Cluster::Cluster(std::unique_ptr<Transport> transport)
    : transport_(std::move(transport)), process_(getpid()), credit_(transport_->costs().stake) {}

std::shared_ptr<Cluster> Cluster::current() {
  if (runtime::spreader == nullptr) return nullptr;
  const std::lock_guard<std::mutex> lock(choice().mutex);
  return choice().cluster && choice().cluster->process_ == getpid() ? choice().cluster : nullptr;
}

void Cluster::use(const std::shared_ptr<Cluster>& cluster) {
  const std::shared_ptr<Cluster> former = current();
  if (cluster) has_residents = true;
  {
    const std::lock_guard<std::mutex> lock(choice().mutex);
    choice().cluster = cluster;
    runtime::spreader = cluster ? run_blocks : nullptr;
  }
  if (!former || former == cluster) return;
  const Turn turn(former);
  for (const std::weak_ptr<Spread>& known : former->spreads_) {
    if (const std::shared_ptr<Spread> spread = known.lock()) spread->come_home(turn);
  }
  turn.release_shares();
}

void Cluster::wind_down() {
  const std::shared_ptr<Cluster> cluster = current();
  runtime::spreader = nullptr;
  if (cluster) const Turn last(cluster);
}

void Cluster::release(Held share) {
  if (getpid() != process_) return;
  const std::scoped_lock lock(released_mutex_);
  released_.push_back(std::move(share));
}

Turn::Turn(std::shared_ptr<Cluster> cluster, Taken)
    : cluster_(std::move(cluster)), end_(cluster_.get(), [](Cluster* c) {
        c->transport_->settle();
        c->is_free_.release();
      }) {}

Turn::Turn(std::shared_ptr<Cluster> cluster) : Turn(std::move(cluster), Taken()) {
  Cluster* const wanted = end_.release();
  if (getpid() != wanted->process_) {
    throw Error(ErrorKind::Value, "this array lies on a cluster, which a forked process cannot reach",
                "call np.asarray on it before the fork");
  }
  constexpr std::chrono::milliseconds kPatience(50);
  for (bool is_taken = wanted->is_free_.try_acquire(); !is_taken;) {
    check_interrupt();
    transport().stand_aside([&] { is_taken = wanted->is_free_.try_acquire_for(kPatience); });
  }
  end_.reset(wanted);
}

std::optional<Turn> Turn::if_free(std::shared_ptr<Cluster> cluster) {
  if (!cluster || cluster->process_ != getpid() || !cluster->is_free_.try_acquire()) return std::nullopt;
  Turn turn(std::move(cluster), Taken());
  return turn.transport().is_ready() ? std::optional(std::move(turn)) : std::nullopt;
}

bool Turn::could_be_worth(double seconds) { return seconds >= kLeastSeconds || spreads_all(); }

bool Turn::is_worth(const Estimate& estimate, bool will_run) const {
  if (spreads_all()) return true;
  const Transport::Costs costs = transport().costs();
  if (estimate.seconds < costs.round / 2) {
    // So brief a step can only lose. It follows its data until that has cost as much as fetching it would.
    const double wasted = cluster_->wasted_ + costs.round + seconds_for(estimate.moved);
    const double fetching = seconds_for(estimate.fetched);
    if (will_run)
      cluster_->wasted_ = wasted < fetching ? wasted : std::max(0.0, cluster_->wasted_ - fetching);
    return wasted < fetching;
  }
  const double cost = costs.round + seconds_for(estimate.moved - estimate.fetched);
  if (cost <= 0) return true;
  if (estimate.seconds < kLeastSeconds) return false;
  const double gain = estimate.seconds * (1 - (1.0 / std::max(2, estimate.workers)));
  const double credit = cluster_->credit_ + gain;
  const bool is_paid = credit >= cost;
  if (will_run) cluster_->credit_ = is_paid ? std::min(credit - cost, costs.stake) : credit;
  return is_paid;
}

Handle Turn::new_share(int worker) const {
  return {new Held{worker, ++cluster_->last_id_}, [weak = cluster_->weak_from_this()](const Held* share) {
            const std::unique_ptr<const Held> owner(share);
            const std::shared_ptr<Cluster> cluster = weak.lock();
            if (cluster && share->worker != kHere) cluster->release(*share);
          }};
}

void Turn::release_shares() const {
  std::unique_lock lock(cluster_->released_mutex_);
  const std::vector<Held> released = std::exchange(cluster_->released_, {});
  lock.unlock();
  if (!released.empty()) transport().release(released);
}

Handle Turn::assemble(int worker, const Handle& base, std::span<const Part> parts, bool may_lag) const {
  const Span span(Activity::Call, "exchange with the cluster");
  release_shares();
  Intervals more;
  for (const Part& part : parts) more = joined(more, part.bytes);
  const Handle result = new_share(worker);
  if (worker != kHere) {
    transport().assemble(*result, base, parts);
    cluster_->bytes_ += count_of(more);
    return result;
  }
  if (base && !base->local.space->covers(span_of(more))) transport().settle();  // It is about to be copied.
  result->local = (base ? base->local : Share()).widened(more);
  std::vector<Part> remote;
  for (const Part& part : parts) {
    if (part.from->worker == kHere) {
      copy(*part.from->local.space, part.bytes, *result->local.space);
    } else {
      cluster_->bytes_ += count_of(remote.emplace_back(part).bytes);
    }
  }
  if (!remote.empty()) transport().fetch(remote, result->local.space);
  if (!may_lag) transport().settle();
  return result;
}

std::vector<std::string> Turn::run_encoded(std::span<const Task> tasks, std::span<const Location> sites,
                                           const std::function<void()>& meanwhile) const {
  release_shares();
  std::vector<Task> remote(tasks.begin(), tasks.end());
  std::erase_if(remote, [](const Task& task) { return task.worker == kHere; });
  const auto own = std::ranges::find(tasks, kHere, &Task::worker);
  std::string own_answer;
  std::exception_ptr failure;
  std::vector<std::string> answers = transport().run(remote, [&] {
    try {
      if (meanwhile) meanwhile();
      if (own == tasks.end()) return;
      Workplace here;
      for (const Handle& input : own->inputs) here.inputs.push_back(input->local);
      own_answer = run_task(own->message, here);
      for (size_t i = 0; i < here.outputs.size(); ++i) own->outputs[i]->local = here.outputs[i];
    } catch (...) {
      failure = std::current_exception();
    }
  });
  ++cluster_->rounds_;
  for (size_t i = 0; i < remote.size(); ++i)
    cluster_->bytes_ += std::ssize(remote[i].message) + std::ssize(answers[i]);
  if (failure) std::rethrow_exception(failure);
  if (own != tasks.end()) answers.insert(answers.begin() + (own - tasks.begin()), std::move(own_answer));
  for (size_t i = 0; i < tasks.size(); ++i)
    answers[i] = reply_in(answers[i], transport().name_of(tasks[i].worker), sites);
  return answers;
}

void Turn::remember(const std::shared_ptr<Spread>& spread) const {
  std::vector<std::weak_ptr<Spread>>& known = cluster_->spreads_;
  if (known.size() == known.capacity()) std::erase_if(known, [](const auto& weak) { return weak.expired(); });
  known.push_back(spread);
}

}  // namespace tempe::cluster
