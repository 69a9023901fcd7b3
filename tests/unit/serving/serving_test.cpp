#include <gmock/gmock.h>

#include <random>

#include "serving/events.hpp"
#include "serving/figures.hpp"
#include "serving/prompts.hpp"

namespace pinyon::serving {
namespace {

Record read_in_pieces(std::string_view stream, std::mt19937& chance) {
  Record record;
  EventReader reader(record);
  while (!stream.empty()) {
    const std::size_t size = std::min<std::size_t>(1 + chance() % 12, stream.size());
    reader.feed(stream.substr(0, size), 1);
    stream.remove_prefix(size);
  }
  reader.finish(1);
  return record;
}

TEST(Events, ReadTheSameHoweverTheyAreCutAndEnded) {
  const std::vector<std::string> lines{
      ": ping",
      "",
      "event: message",
      R"(data:{"choices":[{"text":"é"}],"usage":null})",
      "",
      R"(data: {"choices":)",
      R"(data: [{"text":"b","finish_reason":"length"}]})",
      "",
      R"(data: {"choices":[],"usage":{"prompt_tokens":5,"completion_tokens":3}})"};
  std::mt19937 chance(1);
  for (int trial = 0; trial < 300; ++trial) {
    std::string stream;
    for (const std::string& line : lines) stream += line + std::array{"\n", "\r\n", "\r"}[trial % 3];
    const Record record = read_in_pieces(stream, chance);
    ASSERT_EQ(record.status, k_ok) << record.error;
    ASSERT_EQ(std::tuple(record.chunks, record.input_tokens, record.output_tokens), std::tuple(2, 5, 3));
  }
}

TEST(Events, AStreamCutAnywhereBeforeItsEndFails) {
  const std::string stream =
      "data: {\"choices\":[{\"text\":\"a\"}]}\n\ndata: {\"choices\":[{\"text\":\"b\"}]}\n\ndata: [DONE]";
  std::mt19937 chance(2);
  for (std::size_t size = 0; size <= stream.size(); ++size)
    EXPECT_EQ(read_in_pieces(stream.substr(0, size), chance).ok(), size == stream.size()) << size;
}

TEST(Figures, BlameAClientThatWasBusyOrLate) {
  const Record record{.status = "ok",
                      .ended_s = 1,
                      .first_chunk_s = 0.5,
                      .last_chunk_s = 1,
                      .chunks = 1,
                      .output_tokens = 101};
  const auto limited = [&](ClientUse client) {
    return figures_of({.records = {record}, .client = client}, std::vector<Request>(1), {}).client_was_limit;
  };
  EXPECT_FALSE(limited({.busy_pct = 30, .lag_p99_ms = 2}));
  EXPECT_TRUE(limited({.busy_pct = 95}));
  EXPECT_TRUE(limited({.lag_p99_ms = 40}));
}

TEST(Secrets, AreToldFromSettings) {
  for (const char* name : {"HF_TOKEN", "--api-key", "AWS_SECRET_ACCESS_KEY", "token", "HF_TOKEN_2",
                           "GITHUB_PAT", "CI_JOB_JWT", "PGPASSWORD"})
    EXPECT_TRUE(names_a_secret(name)) << name;
  for (const char* name :
       {"MAX_NUM_BATCHED_TOKENS", "HF_TOKEN_PATH", "--eos-token", "MONKEY", "KV_BYTES_PER_TOKEN"})
    EXPECT_FALSE(names_a_secret(name)) << name;
  Secrets secrets;
  const std::string url = "https://me:hunter22@host/v1?version=20260101&api_key=abcdefgh";
  secrets.notice("URL", url);
  EXPECT_EQ(secrets.hide(url), "https://<hidden>@host/v1?version=20260101&api_key=<hidden>");
}

TEST(Address, TakesUrlsAsPeopleCopyThem) {
  for (const char* url : {"host:1/x", "http://host:1/x/v1/", "http://host:1/x/v1/chat/completions"})
    EXPECT_EQ(Address(url).route("/v1/models"), "http://host:1/x/v1/models");
}

}  // namespace
}  // namespace pinyon::serving
