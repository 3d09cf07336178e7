#include "pipeline/threads/job_threads.h"

#include <gtest/gtest.h>

#include <latch>
#include <vector>

#include "pipeline/threads/work_limit.h"

namespace skysift {
namespace {

// A job that waited for another's end would hang this.
TEST(JobThreads, StartsEachJobThoughAllOthersBlock) {
  JobThreads threads;
  for (int round = 0; round < 300; ++round) {
    const int count = 1 + round * 7 % 12;
    const auto all_have_begun = std::make_shared<std::latch>(count);
    std::vector<std::future<int>> jobs(count);
    for (int index = 0; index < count; ++index) {
      jobs[index] = threads.start([=] {
        all_have_begun->arrive_and_wait();
        return index;
      });
    }
    for (int index = 0; index < count; ++index) {
      ASSERT_EQ(jobs[index].get(), index);
    }
  }
}

TEST(JobThreads, EndsOnlyAfterAllJobsThatALimitLetIn) {
  constexpr int kJobs = 2000;
  std::atomic<int> done = 0;
  WorkLimit limit;
  {
    JobThreads threads;
    for (int index = 0; index < kJobs; ++index) {
      threads.start([&done, room = limit.enter(std::size_t{1} << (index % 30))]() mutable {
        ++done;
        room.reset();
      });
    }
  }
  EXPECT_EQ(done, kJobs);
}

}  // namespace
}  // namespace skysift
