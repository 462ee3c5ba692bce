#include "cluster/mpi_world.h"

#include <dlfcn.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <string_view>
#include <thread>

#include "base/error.h"

namespace tempe::cluster {
namespace {

constexpr const char* kLibrary = "libmpi.so.40";
constexpr int64_t kLargestMessage = 1 << 30;
constexpr int kTextTag = 0;
constexpr int kBytesTag = 1;

/// `mpirun` says where its libraries are.
std::string library_path() {
  const char* folder = std::getenv("OMPI_LIBDIR_LOC");  // NOLINT(concurrency-mt-unsafe)
  return folder != nullptr ? fmt::format("{}/{}", folder, kLibrary) : kLibrary;
}

void* symbol(const char* name) {
  // Its plug-ins look for its symbols among the global ones.
  static void* const library = dlopen(library_path().c_str(), RTLD_NOW | RTLD_GLOBAL);
  if (library != nullptr) return dlsym(library, name);
  throw Error(
      ErrorKind::File,
      fmt::format("an MPI launcher has started this, but {}", dlerror()),  // NOLINT(concurrency-mt-unsafe)
      "put Open MPI's lib folder on LD_LIBRARY_PATH, or set TEMPE_CLUSTER=none for separate runs");
}

/// MPI ends the job on any error, so no result needs checking.
template <class... Arguments>
void call(void* function, Arguments... arguments) {
  reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
}

bool is_above_one(const char* variable) {
  const char* text = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe)
  return text != nullptr && std::string_view(text) != "1";
}

}  // namespace

bool MpiWorld::is_launched() {
  const bool has_pmix = std::getenv("PMIX_RANK") != nullptr;  // NOLINT(concurrency-mt-unsafe)
  return is_above_one("OMPI_COMM_WORLD_SIZE") ||
         (has_pmix && std::getenv("OMPI_COMM_WORLD_SIZE") == nullptr &&  // NOLINT(concurrency-mt-unsafe)
          is_above_one("SLURM_STEP_NUM_TASKS"));
}

bool MpiWorld::is_started() {
  int answer = 0;
  call(symbol("MPI_Initialized"), &answer);
  return answer != 0;
}

MpiWorld::MpiWorld() : world_(symbol("ompi_mpi_comm_world")), byte_(symbol("ompi_mpi_byte")) {
  constexpr int kThreadSerialized = 2;
  int provided = 0;  // Open MPI gives any level that is asked for.
  call(symbol("MPI_Init_thread"), nullptr, nullptr, kThreadSerialized, &provided);
  call(symbol("MPI_Comm_rank"), world_, &rank_);
  call(symbol("MPI_Comm_size"), world_, &size_);
}

void MpiWorld::wait_for(Request request) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds kEager(2);
  constexpr std::chrono::microseconds kLongestNap(1000);
  static void* const test = symbol("MPI_Test");
  const auto started = Clock::now();
  for (int is_done = 0; call(test, &request, &is_done, nullptr), is_done == 0;) {
    const auto waited = Clock::now() - started;
    if (waited < kEager) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::min<Clock::duration>(waited / 64, kLongestNap));
    }
  }
}

MpiWorld::Request MpiWorld::start(bool sends, int other, const void* data, int64_t bytes, int tag) const {
  static void* const send = symbol("MPI_Isend");
  static void* const receive = symbol("MPI_Irecv");
  Request request = nullptr;
  call(sends ? send : receive, data, static_cast<int>(bytes), byte_, other, tag, world_, &request);
  return request;
}

MpiWorld::Request MpiWorld::start_sending(int to, const void* data, int64_t bytes) const {
  return start(true, to, data, bytes, kBytesTag);
}

MpiWorld::Request MpiWorld::start_receiving(int from, void* data, int64_t bytes) const {
  return start(false, from, data, bytes, kBytesTag);
}

void MpiWorld::exchange(bool sends, int other, const void* data, int64_t bytes) const {
  for (int64_t done = 0; done < bytes; done += kLargestMessage) {
    wait_for(start(sends, other, static_cast<const char*>(data) + done,
                   std::min(bytes - done, kLargestMessage), kTextTag));
  }
}

void MpiWorld::send(int to, const std::string& text) const {
  const int64_t bytes = std::ssize(text);
  exchange(true, to, &bytes, sizeof bytes);
  exchange(true, to, text.data(), bytes);
}

std::string MpiWorld::receive(int from) const {
  int64_t bytes = 0;
  exchange(false, from, &bytes, sizeof bytes);
  std::string text(bytes, '\0');
  exchange(false, from, text.data(), bytes);
  return text;
}

void MpiWorld::finish() const { call(symbol("MPI_Finalize")); }

}  // namespace tempe::cluster
