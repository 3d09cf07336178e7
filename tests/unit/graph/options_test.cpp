#include "pipeline/graph/options.h"

#include <gmock/gmock.h>

#include "tests/unit/graph/usage_error.h"

namespace skysift {
namespace {

using testing::HasSubstr;

Options read_options(const std::vector<Setting>& settings, bool needs_label = false) {
  const std::vector<OptionSpec> specs{{"size", IntegerRange{2, 7000}, "3", ""},
                                      {"sigma", NumberRange{-1, 2.5}, "1.6", ""},
                                      {"wrap", Flag{}, "false", ""},
                                      {"upscale", Choice{{"auto", "true", "false"}}, "auto", ""},
                                      {"mode", Choice{{"fast", "BT709"}}, "", ""},
                                      {"label", AnyText{}, "", "", needs_label}};
  const NodeSpec node{{"blur", "g.yaml:1"}, {"box", "g.yaml:2"}, {}, settings};
  return {specs, node, "stage \"blur\""};
}

Setting setting(const std::string& key, const std::string& value, const std::string& unexpanded = "") {
  return {{key, "g.yaml:3"}, {value, "g.yaml:4", unexpanded}};
}

Options with(const std::string& key, const std::string& value) {
  return read_options({setting(key, value)});
}

std::string error_with(const std::string& key, const std::string& value) {
  return usage_error_of([&] { return with(key, value); });
}

TEST(Options, FillsInDefaults) {
  const Options options = read_options({});
  EXPECT_EQ(options.to_string(), "sigma=1.6 size=3 upscale=auto wrap=false");
  EXPECT_FALSE(options.has("mode"));
}

TEST(Options, ReadsNumbersAsPeopleWriteThem) {
  for (const char* text : {"4000", "+4000", " 4000 ", "04000", "4000.0", "4e3"}) {
    EXPECT_EQ(with("size", text).integer("size"), 4000) << text;
  }
  for (const char* text : {"0.5", ".5", "+0.50", "5E-1"}) {
    EXPECT_EQ(with("sigma", text).number("sigma"), 0.5) << text;
  }
}

TEST(Options, RangesIncludeTheirEnds) {
  EXPECT_EQ(with("size", "2").integer("size"), 2);
  EXPECT_EQ(with("size", "7000").integer("size"), 7000);
  EXPECT_EQ(with("sigma", "-1").number("sigma"), -1);
  EXPECT_EQ(error_with("size", "1"), "g.yaml:4: stage \"blur\": size is 1, expected 2..7000");
  EXPECT_THAT(error_with("size", "4294967299"), HasSubstr("expected 2..7000"));
  EXPECT_THAT(error_with("sigma", "2.51"), HasSubstr("sigma is 2.51, expected -1..2.5"));
}

TEST(Options, RefusesWhatIsNoNumber) {
  for (const char* text :
       {"", "nan", ".nan", "inf", "-inf", "1e999", "2px", "1,5", "2 2", "0x2", "+-1", "true"}) {
    EXPECT_THAT(error_with("size", text), HasSubstr("expected a whole number in 2..7000")) << text;
    EXPECT_THAT(error_with("sigma", text), HasSubstr("expected a number in -1..2.5")) << text;
  }
  EXPECT_THAT(error_with("size", "2.5"), HasSubstr("size is 2.5, expected a whole number"));
}

TEST(Options, ReadsEverySpellingOfAFlag) {
  for (const char* text : {"true", "True", "TRUE", "yes", "Y", "On", "1"}) {
    EXPECT_TRUE(with("wrap", text).flag("wrap")) << text;
    EXPECT_EQ(with("upscale", text).text("upscale"), "true") << text;
  }
  for (const char* text : {"false", "False", "NO", "n", "off", "0"}) {
    EXPECT_FALSE(with("wrap", text).flag("wrap")) << text;
    EXPECT_EQ(with("upscale", text).text("upscale"), "false") << text;
  }
  EXPECT_THAT(error_with("wrap", "maybe"), HasSubstr("wrap is \"maybe\", expected true or false"));
}

TEST(Options, ChoicesIgnoreLetterCase) {
  EXPECT_EQ(with("mode", "FAST").text("mode"), "fast");
  EXPECT_EQ(with("mode", "bt709").text("mode"), "BT709");
  EXPECT_THAT(error_with("mode", "yes"), HasSubstr("expected fast or BT709"));
  EXPECT_THAT(error_with("upscale", "2"), HasSubstr("expected auto, true or false"));
}

TEST(Options, KeepsTextAsItIs) {
  EXPECT_EQ(with("label", " Yes ").text("label"), " Yes ");
  EXPECT_THAT(error_with("label", ""), HasSubstr("label is \"\", expected text"));
}

TEST(Options, RefusesUnknownMissingAndRepeatedKeys) {
  EXPECT_EQ(error_with("szie", "3"),
            "g.yaml:3: stage \"blur\": unknown key \"szie\"; did you mean \"size\"?");
  EXPECT_THAT(error_with("inputs", "gray"), HasSubstr("did you mean \"input\"?"));
  EXPECT_EQ(usage_error_of([] { return read_options({}, true); }),
            "g.yaml:1: stage \"blur\": label is missing, expected text");
  const std::vector<Setting> twice{setting("size", "3"), setting("size", "4")};
  EXPECT_THAT(usage_error_of([&] { return read_options(twice); }), HasSubstr("size is given twice"));
}

TEST(Options, NeverPrintsValuesFromTheEnvironment) {
  EXPECT_EQ(usage_error_of([] { return read_options({setting("size", "987654", "${PIN}")}); }),
            "g.yaml:4: stage \"blur\": size is \"${PIN}\", expected 2..7000");
  const Options options = read_options({setting("label", "a:secret", "a:${WORD}")});
  EXPECT_EQ(options.text("label"), "a:secret");
  EXPECT_THAT(options.to_string(), HasSubstr("label=a:${WORD} "));
}

TEST(UnknownName, SuggestsTheNearestName) {
  const std::vector<std::string> known{"gray", "grayscale", "max_keypoints", "sift", "x"};
  const std::map<std::string, std::string> slips{
      {"grey", "gray"}, {"greyscale", "grayscale"},        {"SIFT", "sift"},
      {"sfit", "sift"}, {"maxKeypoints", "max_keypoints"}, {"keypoints", "max_keypoints"}};
  for (const auto& [slip, meant] : slips) {
    EXPECT_THAT(unknown_name("key", slip, known), HasSubstr("did you mean \"" + meant + "\"?")) << slip;
  }
}

TEST(UnknownName, ListsAllNamesIfNoneIsNear) {
  EXPECT_EQ(unknown_name("key", "z", {"x", "y", "width"}), "unknown key \"z\"; expected x, y or width");
  EXPECT_EQ(unknown_name("key", "z", {}), "unknown key \"z\"");
}

TEST(UnknownName, StaysOneShortLine) {
  EXPECT_EQ(unknown_name("key", "a\nb", {}), R"(unknown key "a\nb")");
  EXPECT_LT(unknown_name("key", std::string(100'000, 'a'), {"b"}).size(), 300U);
}

}  // namespace
}  // namespace skysift
