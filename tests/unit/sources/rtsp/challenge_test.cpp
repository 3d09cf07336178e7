#include "pipeline/sources/rtsp/challenge.h"

#include <gmock/gmock.h>

#include <random>

namespace skysift::rtsp {
namespace {

using testing::ElementsAre;

TEST(Challenges, ComeFromEveryHeaderAndNoOther) {
  EXPECT_THAT(
      challenges_in("RTSP/1.0 401 No\r\n"
                    "www-authenticate : Negotiate, BASIC Realm=\"a, \\\"b\\\" (\",, Digest nonce=n==\r\n"
                    "Server: Digest realm=\"other\",\r\n nonce=other\r\n"
                    "WWW-Authenticate: Digest realm = \"x  y\",\r\n\tqop=\"auth\" "),
      ElementsAre(Challenge{"negotiate"}, Challenge{"basic", {{"realm", "a, \"b\" ("}}},
                  Challenge{"digest", {{"nonce", "n=="}}},
                  Challenge{"digest", {{"realm", "x  y"}, {"qop", "auth"}}}));
}

TEST(Challenges, NeverHoldALineEndThatWouldGoBackInARequest) {
  constexpr std::string_view kLetters = "ab ,=\"\\\r\n\t:";
  std::minstd_rand random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string head = "WWW-Authenticate: Digest ";
    for (int i = 0; i < 20; ++i) {
      head += kLetters[random() % kLetters.size()];
    }
    for (const Challenge& challenge : challenges_in(head)) {
      for (const auto& [name, value] : challenge.parameters) {
        ASSERT_EQ(value.find_first_of("\r\n"), std::string::npos) << head;
      }
    }
  }
}

}  // namespace
}  // namespace skysift::rtsp
