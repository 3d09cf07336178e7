#include "pipeline/wire/endpoint.h"

#include <gtest/gtest.h>

#include "pipeline/core/error.h"

namespace skysift {
namespace {

constexpr auto kBind = Endpoint::Use::kBind;
constexpr auto kConnect = Endpoint::Use::kConnect;

TEST(Endpoint, TakesTcpAndIpc) {
  EXPECT_EQ(Endpoint("tcp://localhost:65535", kBind).address, "tcp://127.0.0.1:65535");
  EXPECT_TRUE(Endpoint("tcp://[::1]:5555", kConnect).is_ipv6);
  EXPECT_EQ(Endpoint("ipc:///run/a:b", kConnect).ipc_path, "/run/a:b");
}

TEST(Endpoint, TakesWildcardsOnlyForBinding) {
  for (const char* text : {"tcp://*:5555", "tcp://127.0.0.1:*", "tcp://127.0.0.1:0"}) {
    EXPECT_EQ(Endpoint(text, kBind).address, text);
    EXPECT_THROW(Endpoint(text, kConnect), UsageError) << text;
  }
}

TEST(Endpoint, RefusesWhatIsMalformed) {
  for (const char* text : {"", "5555", "localhost:5555", "http://a:80", "tcp://a", "tcp://:5555",
                           "tcp://a:", "tcp://a:65536", "tcp://a:-1", "tcp://a:55x", "ipc://", "ipc://*",
                           "ipc://@", "tcp://user:password@a:5555", "inproc://a"}) {
    EXPECT_THROW(Endpoint(text, kBind), UsageError) << text;
  }
  EXPECT_THROW(Endpoint("ipc://" + std::string(108, 'a'), kBind), UsageError);
}

}  // namespace
}  // namespace skysift
