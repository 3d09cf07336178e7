#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "pipeline/sources/inputs.h"

namespace skysift {
namespace {

/// Checks every pair both ways, which holds only if the order is strict and total on these names.
void expect_ascending(const std::vector<std::string>& names) {
  for (std::size_t i = 0; i < names.size(); ++i) {
    for (std::size_t j = 0; j < names.size(); ++j) {
      ASSERT_EQ(natural_less(names[i], names[j]), i < j) << '"' << names[i] << "\" and \"" << names[j] << '"';
    }
  }
}

TEST(NaturalLess, OrdersNumbersByValueAndLettersWithoutCase) {
  expect_ascending({"", "2", "10", "a", "a2", "a2b3", "a2b20", "A10", "a0011", "b1", "Z", "é"});
}

TEST(NaturalLess, TakesNumbersOfAnyLength) {
  expect_ascending(
      {"18446744073709551615", "18446744073709551616", "0099999999999999999999", "100000000000000000000"});
}

TEST(NaturalLess, BreaksTiesByBytes) {
  expect_ascending({"A01", "A1", "a001", "a01", "a1", "A2"});
}

TEST(NaturalLess, IsAStrictOrderOnRandomNames) {
  constexpr std::string_view kLetters = "0019aAbB./:_\xC3";
  std::mt19937 random(1);
  for (int round = 0; round < 10; ++round) {
    std::vector<std::string> names;
    while (names.size() < 150) {
      std::string name(random() % 6, ' ');
      std::ranges::generate(name, [&] { return kLetters[random() % kLetters.size()]; });
      if (std::ranges::find(names, name) == names.end()) {
        // Unlike std::sort, inserting is safe with an order that is broken.
        names.insert(std::ranges::find_if(names, [&](auto& other) { return natural_less(name, other); }),
                     name);
      }
    }
    expect_ascending(names);
  }
}

}  // namespace
}  // namespace skysift
