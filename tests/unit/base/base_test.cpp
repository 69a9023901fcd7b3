#include <gmock/gmock.h>

#include <random>

#include "base/hash.hpp"
#include "base/json.hpp"
#include "base/shell.hpp"
#include "base/statistics.hpp"
#include "base/table.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "base/yaml.hpp"

namespace pinyon {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using namespace std::string_literals;

TEST(Text, DecodesFilesAsEditorsSaveThem) {
  EXPECT_EQ(decode_text("\xEF\xBB\xBFx\r\ny\rz"), "x\ny\nz");
  EXPECT_EQ(decode_text("\xFF\xFEx\0\xE9\0\x3D\xD8\x00\xDE"s), "xé😀");
  EXPECT_EQ(decode_text("\0x\0y"s), "xy");
}

TEST(Text, SuggestsCloseSpellingsAndElseListsAll) {
  EXPECT_EQ(suggestion("shpae", {"name", "shape"}), "; did you mean 'shape'?");
  EXPECT_EQ(suggestion("colour", {"name", "shape"}), "; choose from: name, shape");
}

TEST(Text, KeepsControlCodesOffTheTerminal) {
  EXPECT_EQ(printable("\x1b[31mred\x1b[0m\a\n"), "red\n");
  EXPECT_EQ(shorten("ééééé", 8), "éé...");
}

TEST(Json, RefusesDeepNesting) {
  EXPECT_THAT([] { parse_json(std::string(1000, '['), "in"); },
              ThrowsMessage<Error>(HasSubstr("nested deeper")));
  EXPECT_EQ(parse_json("\"" + std::string(1000, '[') + "\"", "in").get<std::string>().size(), 1000U);
}

TEST(Json, IsReadAsTheLibraryReadsIt) {
  std::string text = R"({"k3": 1, "list": [[], {}, [1, -2, 2.5, true, null, {"a": "b"}]])";
  for (int i = 0; i < 300; ++i) text += ", \"k" + std::to_string(i % 100) + "\": [" + std::to_string(i) + "]";
  text += "}";
  EXPECT_EQ(to_text(parse_json(text, "f")), Json::parse(text).dump());
}

TEST(Json, MendsWhatPythonWritesOutsideStringsAlone) {
  const char* text = R"({"a: NaN\"": NaN, "b":[-Infinity,-1]})";
  EXPECT_EQ(mend_non_finite(text), R"({"a: NaN\"": null, "b":[null,-1]})");
  EXPECT_EQ(mend_non_finite(text, NonFinite::as_text), R"({"a: NaN\"": "nan", "b":["-infinity",-1]})");
}

TEST(Shell, LeavesOnlyAShellsScriptUnexpanded) {
  const auto last = [](const char* line) { return expand_variables(split_words(line), {{"N", "4"}}).back(); };
  for (const char* line : {"sh -c '$N'", "perf stat /bin/bash -e -o pipefail -c '$N'", "bash -lc '$N'"})
    EXPECT_EQ(last(line), "$N") << line;
  for (const char* line : {"./flash -n '$N'", "./flash -c '${N}'", "bash -x '$N'", "sh -c true '$N'"})
    EXPECT_EQ(last(line), "4") << line;
}

TEST(Shell, SplitsAsAShellWould) {
  setenv("PINYON_TEST_WORDS", "a b", 1);
  EXPECT_THAT(
      split_words("run 'x y' \"$PINYON_TEST_WORDS\" $PINYON_TEST_WORDS \\\n '$HOME' $PINYON_UNSET ''"),
      ElementsAre("run", "x y", "a b", "a", "b", "$HOME", "$PINYON_UNSET", ""));
  EXPECT_THAT(command_argv("a | b"), ElementsAre("/bin/sh", "-c", "a | b"));
  EXPECT_THAT(command_argv("a '|' b"), ElementsAre("a", "|", "b"));
  EXPECT_THROW(split_words("a 'b"), Error);
}

TEST(Shell, JoinedWordsReadBackTheSame) {
  std::mt19937 random(1);
  const std::string_view letters = "a '\"\\$;\n*";
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<std::string> words(1 + random() % 3);
    for (std::string& word : words) {
      for (auto length = random() % 5; length > 0; --length) word += letters[random() % letters.size()];
    }
    EXPECT_EQ(split_words(shell_join(words)), words);
  }
}

TEST(Statistics, IntervalsCoverTheTruthAsOftenAsTheyClaim) {
  std::mt19937 random(2);
  std::normal_distribution<double> normal(3, 1);
  for (const int size : {4, 8, 30}) {
    int covered = 0;
    for (int trial = 0; trial < 2000; ++trial) {
      std::vector<double> sample(size);
      for (double& value : sample) value = normal(random);
      const Interval interval = trimmed_mean_interval(sample);
      covered += interval.low <= 3 && 3 <= interval.high ? 1 : 0;
    }
    EXPECT_NEAR(covered, 1900, 45) << size;
  }
}

TEST(Statistics, MatchesTables) {
  EXPECT_NEAR(student_t_975(5), 2.571, 0.002);
  EXPECT_NEAR(student_t_975(30), 2.042, 0.001);
  EXPECT_EQ(median({4, 1, 3, 2}), 2.5);
}

TEST(Units, KeepThreeDigits) {
  EXPECT_EQ(format_duration_us(999.7), "1.00 ms");
  EXPECT_EQ(format_rate(2.5e9, "FLOP/s"), "2.50 GFLOP/s");
  EXPECT_EQ(format_bytes(3 << 20), "3.00 MiB");
}

TEST(Table, AlignsWideCharactersAndDropsEmptyColumns) {
  Table table({{"name"}, {"unused"}, {"n", Table::right}});
  table.add_row({"核核核", "", "1"});
  table.add_row({"a", "", "22"});
  EXPECT_EQ(table.render({}), "name     n\n核核核   1\na       22\n");
}

TEST(Hash, IsBlake2b) {
  EXPECT_EQ(hash_hex("abc", 8), "d8bb14d833d59559");
}

TEST(Yaml, NamesTheLineOfAFault) {
  const Yaml yaml = Yaml::parse("a: 1\nshpae: x\n", "p.yaml");
  EXPECT_THAT(yaml.unknown_keys({"a", "shape"}),
              ElementsAre("p.yaml:2: unknown key 'shpae'; did you mean 'shape'?"));
  EXPECT_THAT([&] { yaml["shpae"].number(); },
              ThrowsMessage<Error>(HasSubstr("p.yaml:2: 'shpae' must be a number")));
}

TEST(Yaml, NamesWhatPastingBroughtAlong) {
  const auto fails_with = [](const char* words) { return ThrowsMessage<Error>(HasSubstr(words)); };
  EXPECT_THAT([] { Yaml::parse("a:\u00A0x\nb: 1\n", "p"); }, fails_with("no-break"));
  EXPECT_THAT([] { Yaml::parse("```yaml\na: 1\n```\n", "p"); }, fails_with("Markdown fence"));
  EXPECT_THAT([] { Yaml::parse("a:\n\tb: 1\n", "p"); }, fails_with("never tabs"));
}

TEST(Yaml, MergesAnchorsAndBoundsThem) {
  EXPECT_EQ(Yaml::parse("a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}", "p")["b"].to_json(),
            (Json{{"y", 3}, {"x", 1}}));
  std::string bomb = "a0: &a0 [x, x]\n";
  for (int i = 1; i < 40; ++i) bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
  EXPECT_THAT([&] { Yaml::parse(bomb, "p"); }, ThrowsMessage<Error>(HasSubstr("limit")));
}

TEST(Yaml, WrittenValuesReadBackTheSame) {
  const Json value = {{"a", Json::array({"yes", "1", "", "null", "x: y", 2, true, nullptr})},
                      {"b", Json::object()}};
  EXPECT_EQ(Yaml::parse(to_yaml(value), "p").to_json(), value);
}

}  // namespace
}  // namespace pinyon
